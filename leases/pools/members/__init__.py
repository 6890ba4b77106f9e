"""Self-service: the page where someone without a role borrows from pools."""
