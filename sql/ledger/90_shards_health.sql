CREATE VIEW snowcost_internal.shards_health (account_id, severity, problem, detail, remedy) AS
SELECT NULL::integer, 'warning', 'account not pulled',
       format('Account "%s" is on "%s" and in no total here.', account, min(server COLLATE "C")) COLLATE "default",
       'Name it in a call of snowcost.pull_shard(), or forget it on the shard.'
FROM snowcost_internal.unpulled_accounts
WHERE snowcost_internal.find_account(account) IS NULL
GROUP BY account
UNION ALL
SELECT account_id, 'warning', 'shard behind',
       format('"%s" was last pulled at %s UTC, more than a day before another shard.', server, snowcost_internal.utc_minute(pulled_at)),
       format('SELECT * FROM snowcost.pull_shard(%L);', server)
FROM snowcost_internal.pulled_accounts
WHERE pulled_at < (SELECT max(pulled_at) - interval '24 hours' FROM snowcost_internal.pulled_accounts);
