"""Rules: small programs that read every entry of a story. `rule` is their language."""
