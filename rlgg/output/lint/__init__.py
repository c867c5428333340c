"""What a reviewer would object to in a drawn figure."""
