"""One module per command. numpy and pandas are imported only after the arguments are parsed."""
