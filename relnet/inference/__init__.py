"""From a trained model to answers, scores, evidence and accuracy."""
