"""Having a language model propose labels and write rules, through an OpenAI-compatible endpoint."""
