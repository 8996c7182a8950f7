BEGIN TRANSACTION;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "families" VALUES('http://old.test/*',2);
CREATE TABLE findings (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, record TEXT NOT NULL);
INSERT INTO "findings" VALUES(1,X'6CFE0E8C0EB0032FAF5C83B85740FCD0','{"kind":"broken-link","url":"http://old.test/sitemap.xml","status":503,"message":"503 Service Unavailable","referrers":[],"round":0}');
INSERT INTO "findings" VALUES(2,X'F80D1B67FE224BBE318BC84059025766','{"kind":"broken-link","url":"http://[bad","status":null,"message":"Not a valid URL","referrers":[]}');
INSERT INTO "findings" VALUES(3,X'CC074C284E665D77BF6B9490DE582F1F','{"kind":"broken-link","url":"http://old.test/gone","status":404,"message":"404 Not Found","referrers":[]}');
INSERT INTO "findings" VALUES(4,X'5C722AE1675025522005AE33404B96CF','{"kind":"broken-link","url":"http://old.test/broken","status":500,"message":"500 Internal Server Error","referrers":[]}');
INSERT INTO "findings" VALUES(5,X'3FC62F321B21CF9675B63671556200A8','{"kind":"error","url":"http://old.test/raises","status":200,"message":"parse_page raised KeyError: ''price''","referrers":[]}');
INSERT INTO "findings" VALUES(6,X'4CF06C9893D2424EBC5D21A6E8C02678','{"kind":"limit","url":"http://old.test/stop","status":null,"message":"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)","referrers":[]}');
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
INSERT INTO "jobs" VALUES(3,'http://old.test/sitemap.xml','round 1','{"role":"sitemap"}',0,0,3,2);
INSERT INTO "jobs" VALUES(12,'http://remote.test/','remote.test','{"depth":1,"from":"http://old.test/home"}',0,0,12,2);
INSERT INTO "jobs" VALUES(17,'http://old.test/api','old.test','{"depth":3,"role":"callback","request":{"class":"scrapy.http.request:Request","values":["dict",[["url","http://old.test/api"],["headers",["dict",[[["bytes","UmVmZXJlcg=="],["list",[["bytes","aHR0cDovL29sZC50ZXN0LzI="]]]]]]],["body",["bytes",""]],["cookies",["dict",[]]],["meta",["dict",[["depth",3]]]],["encoding","cp1252"],["flags",["list",[]]],["cb_kwargs",["dict",[]]],["callback","answer"],["dont_filter",false],["errback",null],["method","GET"],["priority",0]]]}}',0,0,16,1);
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(5,4,'[[1,"to /leaf"]]');
INSERT INTO "links" VALUES(6,4,'[[2,"to /doc.pdf"]]');
INSERT INTO "links" VALUES(7,4,'[[3,"to /moved"]]');
INSERT INTO "links" VALUES(8,4,'[[4,"to /gone"]]');
INSERT INTO "links" VALUES(9,4,'[[5,"to /broken"]]');
INSERT INTO "links" VALUES(10,4,'[[6,"to /raises"]]');
INSERT INTO "links" VALUES(11,4,'[[7,"to /1"]]');
INSERT INTO "links" VALUES(12,4,'[[8,"to http://remote.test/"]]');
INSERT INTO "links" VALUES(14,4,'[[9,"to http://[bad"]]');
INSERT INTO "links" VALUES(15,11,'[[1,"to /2"]]');
INSERT INTO "links" VALUES(16,15,'[[1,"to /stop"]]');
INSERT INTO "links" VALUES(18,15,'[[null,""]]');
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('feed items.jsonl','true');
INSERT INTO "notes" VALUES('round 1','true');
INSERT INTO "notes" VALUES('redirect http://old.test/','[302,"http://old.test/home"]');
INSERT INTO "notes" VALUES('redirect http://old.test/moved','[302,"http://old.test/leaf"]');
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
INSERT INTO "redirects" VALUES('http://old.test/home','http://old.test/');
INSERT INTO "redirects" VALUES('http://old.test/leaf','http://old.test/moved');
CREATE TABLE sites (host TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "sites" VALUES('old.test');
CREATE TABLE totals (pages INTEGER NOT NULL);
INSERT INTO "totals" VALUES(5);
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, seen INTEGER NOT NULL);
INSERT INTO "urls" VALUES(1,'sitemap http://old.test/sitemap.xml',1);
INSERT INTO "urls" VALUES(2,'http://old.test/',1);
INSERT INTO "urls" VALUES(3,'round 1 sitemap http://old.test/sitemap.xml',1);
INSERT INTO "urls" VALUES(4,'http://old.test/home',1);
INSERT INTO "urls" VALUES(5,'http://old.test/leaf',1);
INSERT INTO "urls" VALUES(6,'http://old.test/doc.pdf',1);
INSERT INTO "urls" VALUES(7,'http://old.test/moved',1);
INSERT INTO "urls" VALUES(8,'http://old.test/gone',1);
INSERT INTO "urls" VALUES(9,'http://old.test/broken',1);
INSERT INTO "urls" VALUES(10,'http://old.test/raises',1);
INSERT INTO "urls" VALUES(11,'http://old.test/1',1);
INSERT INTO "urls" VALUES(12,'http://remote.test/',1);
INSERT INTO "urls" VALUES(13,'refusal http://[bad',1);
INSERT INTO "urls" VALUES(14,'http://[bad',0);
INSERT INTO "urls" VALUES(15,'http://old.test/2',1);
INSERT INTO "urls" VALUES(16,'http://old.test/stop',1);
INSERT INTO "urls" VALUES(17,'answer GET cae66941d9efbd404e4d88758ea67670 http://old.test/api',1);
INSERT INTO "urls" VALUES(18,'yielded http://old.test/api',0);
CREATE INDEX jobs_in_order ON jobs (state, host, priority DESC, turn);
COMMIT;
PRAGMA user_version = 1;
