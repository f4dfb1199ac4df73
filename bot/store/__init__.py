"""The schema, its migrations and all SQL. Each function takes the connection to run on."""
