"""A mock of a protected server and its authorization servers, and the player that puts a client before it."""
