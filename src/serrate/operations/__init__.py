"""One public function a module, in folders by family."""
