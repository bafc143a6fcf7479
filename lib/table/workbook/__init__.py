"""Reading workbooks with python-calamine, and writing them with XlsxWriter."""
