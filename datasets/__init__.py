"""The bundled synthetic datasets and their generator."""
