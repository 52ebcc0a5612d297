"""The steps of derive_schemas.py: read the wire models, then edit them into each revision."""
