"""Two workers behind nginx, sharing Redis and Postgres. docs/deployment.md has the commands."""
