"""What the specification says: revisions, methods, changelogs and schemas."""
