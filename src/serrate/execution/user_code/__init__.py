"""Looking into users' functions: whose code they are, what they name, and what that is bound to."""
