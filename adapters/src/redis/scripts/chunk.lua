-- Transcripts have a stream of their own, so that a talkative agent pushes no event out.
publish('chunks', ARGV[1])
