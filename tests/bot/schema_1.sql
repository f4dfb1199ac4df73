-- A database as schema 1 left it: an open alert, a summary, a card and an event still queued.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'chat_capsule','m001_first_schema','2027-01-04 13:49:57.606834+00:00');
CREATE TABLE accounts (
    tenant TEXT NOT NULL, source TEXT NOT NULL, account TEXT NOT NULL, name TEXT NOT NULL, shared INTEGER NOT NULL,
    PRIMARY KEY (tenant, source, account)
) WITHOUT ROWID;
INSERT INTO "accounts" VALUES('THOME','slack','CCONNECT','#ext-customer',1);
INSERT INTO "accounts" VALUES('THOME','slack','CSUPPORT','#support',0);
CREATE TABLE cards (
    id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, source TEXT NOT NULL, account TEXT NOT NULL, conversation TEXT NOT NULL, thread TEXT NOT NULL,
    kind TEXT NOT NULL, time REAL NOT NULL, channel TEXT, post TEXT, fingerprint TEXT
);
INSERT INTO "cards" VALUES(1,'THOME','slack','CSUPPORT','1772445600.000000','1772445600.000000','alert',1772445600.0,'CALERTS','1772445601.000000','d5ce2409137abf7b8f3bd4f8bd582d5e2748b24e56f3d662563f0b43b3f5fc37');
INSERT INTO "cards" VALUES(2,'THOME','slack','CSUPPORT','1772445601.000001','1772445601.000001','summary',1772445604.0,'CALERTS','1772445604.000001','4e901176b84c6d4782c8706123cc6f2636c522cabdef22c09eaca9118568bf8f');
INSERT INTO "cards" VALUES(3,'THOME','slack','CCONNECT','1772445604.000002','1772445604.000002','alert',1.77244560400000190731e+09,NULL,NULL,NULL);
CREATE TABLE conversations (
    tenant TEXT NOT NULL, source TEXT NOT NULL, account TEXT NOT NULL, conversation TEXT NOT NULL,
    version INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0, due_at REAL,
    last_time REAL NOT NULL DEFAULT -1, last_message TEXT NOT NULL DEFAULT '',
    starter TEXT NOT NULL DEFAULT '', turns INTEGER NOT NULL DEFAULT 0,
    customer_turns INTEGER NOT NULL DEFAULT 0, mood_turns INTEGER NOT NULL DEFAULT 0,
    written_at REAL NOT NULL DEFAULT 0, heard_at REAL NOT NULL DEFAULT 0,
    answered_at REAL NOT NULL DEFAULT 0, angry_at REAL NOT NULL DEFAULT 0,
    live INTEGER NOT NULL DEFAULT 0, satisfaction TEXT, curve TEXT,
    status TEXT NOT NULL DEFAULT 'open', quiet_at REAL, digest TEXT, state BLOB,
    PRIMARY KEY (tenant, source, account, conversation)
);
INSERT INTO "conversations" VALUES('THOME','slack','CSUPPORT','1772445600.000000',2,0,NULL,1772445600.0,'1772445600.000000','UGUEST',1,1,1,1772445600.0,1772445601.0,0.0,1772445600.0,1,'negative',NULL,'open',NULL,'an earlier bundle',X'00');
INSERT INTO "conversations" VALUES('THOME','slack','CSUPPORT','1772445601.000001',6,0,NULL,1772445602.0,'1772445602.000000','UMEMBER',2,1,1,1772445602.0,1772445603.0,1772445602.0,0.0,1,'neutral',NULL,'resolved',NULL,'an earlier bundle',X'00');
INSERT INTO "conversations" VALUES('THOME','slack','CCONNECT','1772445604.000002',2,0,NULL,1.77244560400000190731e+09,'1772445604.000002','UEXTERNAL',1,1,1,1.77244560400000190731e+09,1772445605.0,0.0,1.77244560400000190731e+09,1,'negative',NULL,'open',NULL,'an earlier bundle',X'00');
CREATE TABLE day_threads (
    tenant TEXT NOT NULL, channel TEXT NOT NULL, day TEXT NOT NULL, post TEXT NOT NULL,
    PRIMARY KEY (tenant, channel, day)
) WITHOUT ROWID
;
INSERT INTO "day_threads" VALUES('THOME','CALERTS','2026-03-02','1772445604.000000');
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY, tenant TEXT NOT NULL, source TEXT NOT NULL, event TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, due_at REAL NOT NULL DEFAULT 0
);
INSERT INTO "inbox" VALUES(1,'THOME','slack','{"tenant": "THOME", "source": "slack", "account": "CPRIVATE", "thread": "1772445605.000000", "message": "1772445605.000000", "kind": "message", "time": 1772445605.0, "revision": 1772445605.0, "live": true, "author": "UGUEST", "text": "Hello, where can I find the invoice for March?", "starter": ""}',0,0.0);
CREATE TABLE marks (
    tenant TEXT NOT NULL, source TEXT NOT NULL, account TEXT NOT NULL, conversation TEXT NOT NULL, thread TEXT NOT NULL, means TEXT NOT NULL,
    author TEXT NOT NULL, side TEXT NOT NULL,
    closed_at REAL NOT NULL, reopened_at REAL NOT NULL, live INTEGER NOT NULL,
    PRIMARY KEY (tenant, source, account, thread, means, author)
) WITHOUT ROWID;
INSERT INTO "marks" VALUES('THOME','slack','CSUPPORT','1772445601.000001','1772445601.000001','white_check_mark','UADMIN','staff',1772445603.0,0.0,1);
CREATE TABLE messages (
    tenant TEXT NOT NULL, source TEXT NOT NULL, account TEXT NOT NULL, conversation TEXT NOT NULL, thread TEXT NOT NULL, message TEXT NOT NULL,
    author TEXT NOT NULL, side TEXT NOT NULL, starter TEXT NOT NULL,
    time REAL NOT NULL, revision REAL NOT NULL, written_at REAL NOT NULL, stored_at REAL NOT NULL,
    live INTEGER NOT NULL, deleted INTEGER NOT NULL, text TEXT NOT NULL,
    speaker TEXT, emotion TEXT, intent TEXT,
    anger REAL NOT NULL, mood REAL NOT NULL, flagged INTEGER NOT NULL,
    PRIMARY KEY (tenant, source, account, message)
);
INSERT INTO "messages" VALUES('THOME','slack','CSUPPORT','1772445600.000000','1772445600.000000','1772445600.000000','UGUEST','customer','',1772445600.0,1772445600.0,1772445600.0,1772445601.0,1,0,'What the hell is wrong with you? You are a pathetic joke. Do your damn job or I cancel!','customer','anger','complain',9.68742549419403076171e-01,-1.9420956530375406146e+00,1);
INSERT INTO "messages" VALUES('THOME','slack','CSUPPORT','1772445601.000001','1772445601.000001','1772445601.000001','UMEMBER','member','',1.77244560100000095367e+09,1.77244560100000095367e+09,1.77244560100000095367e+09,1772445602.0,1,0,'Hello, where can I find the invoice for March?','customer','neutral','ask',2.40140873938798904418e-03,-1.59292340977117419242e-02,0);
INSERT INTO "messages" VALUES('THOME','slack','CSUPPORT','1772445601.000001','1772445601.000001','1772445602.000000','UADMIN','staff','',1772445602.0,1772445602.0,1772445602.0,1772445603.0,1,0,'You can find it under Settings, on the Billing page.','staff','neutral','answer',7.70709302742034196853e-05,-3.92330097383819520473e-04,0);
INSERT INTO "messages" VALUES('THOME','slack','CCONNECT','1772445604.000002','1772445604.000002','1772445604.000002','UEXTERNAL','customer','',1.77244560400000190731e+09,1.77244560400000190731e+09,1.77244560400000190731e+09,1772445605.0,1,0,'What the hell, people? Stop lying, you useless idiots, and do your damn job!','customer','anger','complain',9.63804781436920166015e-01,-1.92801334254909306764e+00,1);
CREATE TABLE outbox (
    card INTEGER PRIMARY KEY REFERENCES cards (id), tenant TEXT NOT NULL,
    priority INTEGER NOT NULL, version INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0, due_at REAL NOT NULL DEFAULT 0
);
INSERT INTO "outbox" VALUES(3,'THOME',0,0,1,1772445635.5);
CREATE TABLE people (
    tenant TEXT NOT NULL, source TEXT NOT NULL, person TEXT NOT NULL, name TEXT NOT NULL,
    PRIMARY KEY (tenant, source, person)
) WITHOUT ROWID;
INSERT INTO "people" VALUES('THOME','slack','UADMIN','Ada Admin');
INSERT INTO "people" VALUES('THOME','slack','UEXTERNAL','Eve External');
INSERT INTO "people" VALUES('THOME','slack','UGUEST','Gus Guest');
INSERT INTO "people" VALUES('THOME','slack','UMEMBER','Mia Member');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX inbox_due ON inbox (tenant, source, due_at);
CREATE INDEX messages_in_order ON messages (tenant, source, account, conversation, time, message);
CREATE INDEX messages_by_thread ON messages (tenant, source, account, thread);
CREATE INDEX top_level_in_order ON messages (tenant, source, account, time, message)
    WHERE thread = message AND side != 'bot';
CREATE INDEX top_level_by_author ON messages (tenant, source, account, author, time, message)
    WHERE thread = message AND side != 'bot';
CREATE INDEX messages_by_time ON messages (speaker, time) WHERE speaker IS NOT NULL;
CREATE INDEX conversations_due ON conversations (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX conversations_going_quiet ON conversations (quiet_at) WHERE quiet_at IS NOT NULL;
CREATE INDEX marks_by_conversation ON marks (tenant, source, account, conversation);
CREATE INDEX cards_by_conversation ON cards (tenant, source, account, conversation);
CREATE INDEX outbox_in_order ON outbox (tenant, priority, card);
COMMIT;
