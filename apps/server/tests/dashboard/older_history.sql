ALTER TABLE pipeline_runs ADD attempt INTEGER;
ALTER TABLE pipeline_runs ADD pr_number INTEGER;
ALTER TABLE pipeline_runs ADD kind TEXT;
ALTER TABLE pipeline_runs ADD review_mode TEXT;
ALTER TABLE pipeline_runs ADD review_result TEXT;
ALTER TABLE pipeline_runs ADD waiting_for TEXT;
ALTER TABLE pipeline_runs ADD ac_summary TEXT;
ALTER TABLE agent_events ADD attempt INTEGER;
ALTER TABLE agent_events ADD exit_code INTEGER;
ALTER TABLE agent_events ADD outcome TEXT;
ALTER TABLE agent_events ADD verify_details TEXT;

INSERT INTO pipeline_runs VALUES
    ('acme/shop:SHOP-3', 'acme/shop', 'SHOP-3', 'Export orders', '2029-12-30T10:00:00.000Z', '2029-12-30T12:09:00.000Z',
     'NEEDS_HUMAN', 2, 17, NULL, NULL, NULL, NULL, '{"pass":1,"fail":1,"unverified":0,"total":2,"allUnverified":false}'),
    ('pr-review:41', 'acme/shop', 'SHOP-3', 'Export orders', '2029-12-30T13:00:00.000Z', '2029-12-30T13:02:00.000Z',
     'SUCCESS', 1, 17, 'pr-review', 'initial', '{"type":"verdict","verdict":"CHANGES_REQUESTED","postedAsComment":true}',
     NULL, NULL),
    ('pr-review:42', 'acme/shop', 'tidy-up', 'A branch with no key', '2029-12-30T14:00:00.000Z',
     '2029-12-30T14:02:00.000Z', 'SUCCESS', 1, 18, 'pr-review', 'scoped',
     '{"type":"fix","fixed":2,"skipped":1,"notApplicable":0}', NULL, NULL),
    ('acme/api:API-1', 'acme/api', 'API-1', 'Waiting', '2029-12-31T09:00:00.000Z', '2029-12-31T09:01:00.000Z',
     'NEEDS_HUMAN', 1, NULL, 'pipeline', NULL, NULL, 'clarify', NULL),
    ('acme/api:API-4', 'acme/api', 'API-4', 'Cut off', '2029-12-31T10:00:00.000Z', NULL,
     NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{not JSON');

INSERT INTO agent_events VALUES
    (11, 'acme/shop:SHOP-3', 'caf-planner', 'plan', 'start', NULL, NULL, NULL, '2029-12-30T10:00:01.000Z', 1, NULL, NULL, NULL),
    (12, 'acme/shop:SHOP-3', 'caf-planner', 'plan', 'end', NULL, 0.5, '.caf/tasks/SHOP-3/tasks.md', '2029-12-30T10:02:00.000Z', 1, 0, 'OK', NULL),
    (13, 'acme/shop:SHOP-3', 'caf-backend', 'implement', 'start', NULL, NULL, NULL, '2029-12-30T10:02:01.000Z', 1, NULL, NULL, NULL),
    (14, 'acme/shop:SHOP-3', 'caf-backend', 'implement', 'end', NULL, NULL, NULL, '2029-12-30T10:32:01.000Z', 1, 143, 'TIMEOUT', NULL),
    (15, 'acme/shop:SHOP-3', 'caf-backend', 'implement', 'start', NULL, NULL, NULL, '2029-12-30T12:00:00.000Z', 2, NULL, NULL, NULL),
    (16, 'acme/shop:SHOP-3', 'caf-backend', 'implement', 'end', NULL, 2.5, NULL, '2029-12-30T12:05:00.000Z', 2, 0, 'OK',
     '{"attempt":1,"maxAttempts":3,"checks":{"lint":"pass","typecheck":null,"test":"fail"}}'),
    (17, 'acme/shop:SHOP-3', 'caf-qa', 'verify', 'start', NULL, NULL, NULL, '2029-12-30T12:05:01.000Z', 2, NULL, NULL, NULL),
    (18, 'acme/shop:SHOP-3', 'caf-qa', 'verify', 'end', NULL, 1, NULL, '2029-12-30T12:08:00.000Z', 2, 0, 'OK', NULL),
    (19, 'acme/shop:SHOP-3', 'caf-qa', 'verify', 'retry', 1, NULL, NULL, '2029-12-30T12:08:01.000Z', 2, NULL, NULL, NULL),
    (20, 'acme/shop:SHOP-3', 'implementation-agents', 'implement', 'gate_exhausted', NULL, NULL,
     '.caf/tasks/SHOP-3/verify-report.md', '2029-12-30T12:08:30.000Z', 2, NULL, NULL, NULL),
    (21, 'pr-review:41', 'caf-reviewer', 'verify', 'end', NULL, 0.25, NULL, '2029-12-30T13:01:00.000Z', 1, 0, 'OK', NULL);
