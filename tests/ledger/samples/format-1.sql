BEGIN TRANSACTION;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "families" VALUES('http://127.0.0.1:8000/*',1);
INSERT INTO "families" VALUES('http://127.0.0.1:8000/to/*',1);
CREATE TABLE findings (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, record TEXT NOT NULL);
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, -- of its key, in urls
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    data TEXT NOT NULL,
    priority INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    state INTEGER NOT NULL -- 0 queued, 1 claimed, 2 parked
);
INSERT INTO "jobs" VALUES(2,'http://127.0.0.1:8000/1','127.0.0.1:8000','{"depth":1,"from":"http://127.0.0.1:8000/0"}',0,1,2,1);
INSERT INTO "jobs" VALUES(3,'http://127.0.0.1:8000/to/2','127.0.0.1:8000','{"depth":1,"from":"http://127.0.0.1:8000/0","body":252387121,"echoes":0}',0,1,3,1);
INSERT INTO "jobs" VALUES(4,'http://127.0.0.1:8000/api','127.0.0.1:8000','{"depth":1,"role":"callback","request":{"class":"scrapy.http.request.form:FormRequest","values":["dict",[["url","http://127.0.0.1:8000/api"],["headers",["dict",[[["bytes","Q29udGVudC1UeXBl"],["list",[["bytes","YXBwbGljYXRpb24veC13d3ctZm9ybS11cmxlbmNvZGVk"]]]],[["bytes","UmVmZXJlcg=="],["list",[["bytes","aHR0cDovLzEyNy4wLjAuMTozODc3MS8w"]]]]]]],["body",["bytes","bj0w"]],["cookies",["dict",[]]],["meta",["dict",[["pair",["tuple",[0,["bytes","/w=="]]]],["depth",1]]]],["encoding","utf-8"],["flags",["list",[]]],["cb_kwargs",["dict",[["tag",["item",["tests.spiders.test_resume:Tag",["dict",[["number",0]]]]]]]]],["callback","parse_answer"],["dont_filter",true],["errback",null],["method","POST"],["priority",0]]]}}',0,0,4,1);
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(1,1,'[[1,"to /0"]]');
INSERT INTO "links" VALUES(2,1,'[[2,"to /1"]]');
INSERT INTO "links" VALUES(3,1,'[[3,"to /to/2"]]');
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('feed items.jsonl','true');
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
CREATE TABLE sites (host TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "sites" VALUES('127.0.0.1:8000');
CREATE TABLE totals (pages INTEGER NOT NULL);
INSERT INTO "totals" VALUES(1);
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, seen INTEGER NOT NULL);
INSERT INTO "urls" VALUES(1,'http://127.0.0.1:8000/0',1);
INSERT INTO "urls" VALUES(2,'http://127.0.0.1:8000/1',1);
INSERT INTO "urls" VALUES(3,'http://127.0.0.1:8000/to/2',1);
INSERT INTO "urls" VALUES(4,'parse_answer POST f39bfa3b6b9e5690428f4969044bdcd2 http://127.0.0.1:8000/api 021e38ce8284121f6137019bfba42a04 1',1);
CREATE INDEX jobs_in_order ON jobs (state, host, priority DESC, turn);
COMMIT;
PRAGMA user_version = 1;
