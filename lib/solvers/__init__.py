"""Losses, the penalized objective and the optimizers that minimize it. None prints or plots."""
