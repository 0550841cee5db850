"""From an archive to answers, with their scores and evidence."""
