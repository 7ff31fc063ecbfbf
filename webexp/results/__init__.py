"""What a study has collected: its status, its export, its backups, and erasing a person."""
