"""The public functions, one a module, in folders by family."""
