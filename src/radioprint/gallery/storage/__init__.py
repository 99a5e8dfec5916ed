"""The gallery file: SQLite, what is packed into its rows, and the formats that came before."""
