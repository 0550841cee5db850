"""Having a language model propose labels, through an OpenAI-compatible endpoint."""
