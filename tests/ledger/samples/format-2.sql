BEGIN TRANSACTION;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "families" VALUES('http://old.test/*',2);
CREATE TABLE feed_files (key TEXT PRIMARY KEY, note TEXT NOT NULL);
INSERT INTO "feed_files" VALUES('2f5b53742e7d7a0d','{"feed": "/project/items.jsonl", "kind": "287bb5af", "batch": 1, "uri": "/project/items.jsonl", "held": [[[0, 15]], 15, 0, [0, 1564, 1564, "7b226b696e64223a202262726f6b656e2d6c696e6b222c202275726c223a2022687474703a2f2f6f6c642e746573742f736974656d61702e786d6c222c2022737461747573223a203530332c20226d657373616765223a2022353033205365727669636520556e617661696c61626c65222c2022726566657272657273223a205b5d7d0a7b2270616765223a2022687474703a2f2f6f6c642e746573742f686f6d65227d0a7b226b696e64223a202262726f6b656e2d6c696e6b222c202275726c223a2022687474", 1564, 4242045126]], "coming": null, "is_adding": true, "is_stale": false, "key": "2f5b53742e7d7a0d"}');
CREATE TABLE findings (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, record TEXT NOT NULL);
INSERT INTO "findings" VALUES(1,X'F80D1B67FE224BBE318BC84059025766','{"kind":"broken-link","url":"http://[bad","status":null,"message":"Not a valid URL","referrers":[]}');
INSERT INTO "findings" VALUES(2,X'CC074C284E665D77BF6B9490DE582F1F','{"kind":"broken-link","url":"http://old.test/gone","status":404,"message":"404 Not Found","referrers":[]}');
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE items (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "items" VALUES(0,' [{"kind":"broken-link","url":"http://old.test/sitemap.xml","status":503,"message":"503 Service Unavailable","referrers":["list",[]]},{}]');
INSERT INTO "items" VALUES(1,' [{"page":"http://old.test/home"},{}]');
INSERT INTO "items" VALUES(2,' [{"kind":"broken-link","url":"http://[bad","status":null,"message":"Not a valid URL","referrers":["list",[{"url":"http://old.test/home","line":9,"text":"to http://[bad"}]]},{}]');
INSERT INTO "items" VALUES(3,' [{"page":"http://old.test/leaf"},{}]');
INSERT INTO "items" VALUES(4,' [{"page":"http://old.test/1"},{}]');
INSERT INTO "items" VALUES(5,' [{"page":"http://old.test/price","sku":null},{}]');
INSERT INTO "items" VALUES(6,' [{"page":"http://old.test/lambda"},{}]');
INSERT INTO "items" VALUES(7,' [{"page":"http://old.test/data"},{}]');
INSERT INTO "items" VALUES(8,' [{"kind":"broken-link","url":"http://old.test/gone","status":404,"message":"404 Not Found","referrers":["list",[{"url":"http://old.test/home","line":4,"text":"to /gone"}]]},{}]');
INSERT INTO "items" VALUES(9,' [{"page":"http://old.test/raises"},{}]');
INSERT INTO "items" VALUES(10,' [{"kind":"error","url":"http://old.test/raises","status":200,"message":"parse_page raised KeyError: ''price''","referrers":["list",[{"url":"http://old.test/home","line":6,"text":"to /raises"}]]},{}]');
INSERT INTO "items" VALUES(11,' [{"page":"http://old.test/2"},{}]');
INSERT INTO "items" VALUES(12,' [{"kind":"broken-link","url":"http://old.test/broken","status":500,"message":"500 Internal Server Error","referrers":["list",[{"url":"http://old.test/home","line":5,"text":"to /broken"}]]},{}]');
INSERT INTO "items" VALUES(13,' [{"kind":"broken-link","url":"http://old.test/stock","status":500,"message":"500 Internal Server Error","referrers":["list",[{"url":"http://old.test/leaf","line":null,"text":""}]]},{}]');
INSERT INTO "items" VALUES(14,' [{"kind":"limit","url":"http://old.test/stop","status":null,"message":"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)","referrers":["list",[{"url":"http://old.test/2","line":1,"text":"to /stop"}]]},{}]');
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
INSERT INTO "jobs" VALUES(12,'http://remote.test/','remote.test','{"depth":1,"from":"http://old.test/home"}',0,0,12,2);
INSERT INTO "jobs" VALUES(26,'http://old.test/api','old.test','{"depth":3,"from":"http://old.test/2","request":{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/api","headers":["dict",[[["bytes","UmVmZXJlcg=="],["list",[["bytes","aHR0cDovL29sZC50ZXN0LzI="]]]]]],"body":["bytes",""],"cookies":{},"meta":{"depth":3},"encoding":"cp1252","flags":["list",[]],"cb_kwargs":{},"callback":"answer","dont_filter":false,"errback":null,"method":"GET","priority":0}},"role":"callback"}',0,0,18,1);
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY, -- of its key, in urls
    outcome TEXT NOT NULL,
    url TEXT, -- unless it is the key
    reason TEXT, -- as JSON
    kept TEXT -- the whole entry, if it is not final
);
INSERT INTO "ledger" VALUES(1,'failed','http://old.test/sitemap.xml','"503 Service Unavailable"','{"job":["sitemap http://old.test/sitemap.xml","http://old.test/sitemap.xml",{"role":"sitemap"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["failed","503 Service Unavailable",[{"kind":"broken-link","url":"http://old.test/sitemap.xml","status":503,"message":"503 Service Unavailable","referrers":[]}],true]}');
INSERT INTO "ledger" VALUES(2,'redirect',NULL,'"302 to http://old.test/home"',NULL);
INSERT INTO "ledger" VALUES(3,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(4,'gone','http://[bad','"Not a valid URL"',NULL);
INSERT INTO "ledger" VALUES(5,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(6,'file',NULL,'"application/pdf"',NULL);
INSERT INTO "ledger" VALUES(7,'redirect',NULL,'"302 to http://old.test/leaf"',NULL);
INSERT INTO "ledger" VALUES(8,'gone',NULL,'"404 Not Found"',NULL);
INSERT INTO "ledger" VALUES(9,'failed',NULL,'"500 Internal Server Error"','{"job":["http://old.test/broken","http://old.test/broken",{"depth":1,"from":"http://old.test/home"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["failed","500 Internal Server Error",[{"kind":"broken-link","url":"http://old.test/broken","status":500,"message":"500 Internal Server Error","referrers":[]}],true]}');
INSERT INTO "ledger" VALUES(10,'failed',NULL,'"parse_page raised KeyError: ''price''"','{"job":["http://old.test/raises","http://old.test/raises",{"depth":1,"from":"http://old.test/home"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["failed","parse_page raised KeyError: ''price''",[{"kind":"error","url":"http://old.test/raises","status":200,"message":"parse_page raised KeyError: ''price''","referrers":[]}],true]}');
INSERT INTO "ledger" VALUES(11,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(12,'excluded',NULL,'"On another site"',NULL);
INSERT INTO "ledger" VALUES(14,'page','http://old.test/price',NULL,NULL);
INSERT INTO "ledger" VALUES(15,'failed','http://old.test/stock','"500 Internal Server Error"','{"job":["priced GET cae66941d9efbd404e4d88758ea67670 http://old.test/stock","http://old.test/stock",{"depth":2,"from":"http://old.test/leaf","request":{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/stock","headers":["dict",[[["bytes","UmVmZXJlcg=="],["list",[["bytes","aHR0cDovL29sZC50ZXN0L2xlYWY="]]]]]],"body":["bytes",""],"cookies":{},"meta":{"depth":2},"encoding":"cp1252","flags":["list",[]],"cb_kwargs":{"sku":1},"callback":"priced","dont_filter":false,"errback":null,"method":"GET","priority":0}},"role":"callback"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["failed","500 Internal Server Error",[{"kind":"broken-link","url":"http://old.test/stock","status":500,"message":"500 Internal Server Error","referrers":[]}],true]}');
INSERT INTO "ledger" VALUES(16,'page','http://old.test/data',NULL,NULL);
INSERT INTO "ledger" VALUES(18,'excluded','http://old.test/denied?utm_source=a','"Matches deny"',NULL);
INSERT INTO "ledger" VALUES(19,'excluded',NULL,'"Could not verify: Forbidden by robots.txt"',NULL);
INSERT INTO "ledger" VALUES(24,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(25,'page','http://old.test/lambda',NULL,NULL);
INSERT INTO "ledger" VALUES(27,'cut',NULL,'"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)"','{"job":["http://old.test/stop","http://old.test/stop",{"depth":3,"from":"http://old.test/2"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["cut","Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)",[{"kind":"limit","url":"http://old.test/stop","status":null,"message":"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)","referrers":[]}],true]}');
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(5,3,'[[1,"to /leaf"]]');
INSERT INTO "links" VALUES(5,5,'[[3,"to /leaf#nowhere"]]');
INSERT INTO "links" VALUES(6,3,'[[2,"to /doc.pdf"]]');
INSERT INTO "links" VALUES(7,3,'[[3,"to /moved"]]');
INSERT INTO "links" VALUES(8,3,'[[4,"to /gone"]]');
INSERT INTO "links" VALUES(9,3,'[[5,"to /broken"]]');
INSERT INTO "links" VALUES(10,3,'[[6,"to /raises"]]');
INSERT INTO "links" VALUES(11,3,'[[7,"to /1"]]');
INSERT INTO "links" VALUES(12,3,'[[8,"to http://remote.test/"]]');
INSERT INTO "links" VALUES(13,3,'[[9,"to http://[bad"]]');
INSERT INTO "links" VALUES(18,5,'[[1,"to /denied?utm_source=a"]]');
INSERT INTO "links" VALUES(19,5,'[[2,"to /private"]]');
INSERT INTO "links" VALUES(20,5,'[[null,""]]');
INSERT INTO "links" VALUES(21,5,'[[null,""]]');
INSERT INTO "links" VALUES(22,5,'[[null,""]]');
INSERT INTO "links" VALUES(23,5,'[[null,""]]');
INSERT INTO "links" VALUES(24,11,'[[1,"to /2"]]');
INSERT INTO "links" VALUES(27,24,'[[1,"to /stop"]]');
INSERT INTO "links" VALUES(28,24,'[[null,""]]');
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('has journal','true');
INSERT INTO "notes" VALUES('first start','"92b767875df5d8b889d31c8add6c732d"');
INSERT INTO "notes" VALUES('heritage 92b767875df5d8b889d31c8add6c732d','{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/","headers":{},"body":["bytes",""],"cookies":{},"meta":{},"encoding":"utf-8","flags":["list",[]],"cb_kwargs":{},"callback":null,"dont_filter":false,"errback":null,"method":"GET","priority":0}}');
INSERT INTO "notes" VALUES('redirect http://old.test/','[302,"http://old.test/home"]');
INSERT INTO "notes" VALUES('witness old.test','["http://old.test/home","http://old.test/home",{"via":[["http://old.test/",302]],"start":true,"request":{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/home","headers":{},"body":["bytes",""],"cookies":{},"meta":{"allow_offsite":true,"verbatim_url":true},"encoding":"utf-8","flags":["list",[]],"cb_kwargs":{},"callback":null,"dont_filter":false,"errback":null,"method":"GET","priority":0}}}]');
INSERT INTO "notes" VALUES('redirect http://old.test/moved','[302,"http://old.test/leaf"]');
CREATE TABLE provisional_items (key TEXT PRIMARY KEY, positions TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "provisional_items" VALUES('<lambda> GET cae66941d9efbd404e4d88758ea67670 http://old.test/lambda','[6]');
INSERT INTO "provisional_items" VALUES('http://old.test/broken','[12]');
INSERT INTO "provisional_items" VALUES('http://old.test/leaf','[3]');
INSERT INTO "provisional_items" VALUES('http://old.test/raises','[9, 10]');
INSERT INTO "provisional_items" VALUES('http://old.test/stop','[14]');
INSERT INTO "provisional_items" VALUES('priced GET cae66941d9efbd404e4d88758ea67670 http://old.test/stock','[13]');
INSERT INTO "provisional_items" VALUES('sitemap http://old.test/sitemap.xml','[0]');
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
INSERT INTO "redirects" VALUES('http://old.test/home','http://old.test/');
INSERT INTO "redirects" VALUES('http://old.test/leaf','http://old.test/moved');
CREATE TABLE sites (host TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "sites" VALUES('old.test');
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, seen INTEGER NOT NULL);
INSERT INTO "urls" VALUES(1,'sitemap http://old.test/sitemap.xml',1);
INSERT INTO "urls" VALUES(2,'http://old.test/',1);
INSERT INTO "urls" VALUES(3,'http://old.test/home',1);
INSERT INTO "urls" VALUES(4,'refusal http://[bad',1);
INSERT INTO "urls" VALUES(5,'http://old.test/leaf',1);
INSERT INTO "urls" VALUES(6,'http://old.test/doc.pdf',1);
INSERT INTO "urls" VALUES(7,'http://old.test/moved',1);
INSERT INTO "urls" VALUES(8,'http://old.test/gone',1);
INSERT INTO "urls" VALUES(9,'http://old.test/broken',1);
INSERT INTO "urls" VALUES(10,'http://old.test/raises',1);
INSERT INTO "urls" VALUES(11,'http://old.test/1',1);
INSERT INTO "urls" VALUES(12,'http://remote.test/',1);
INSERT INTO "urls" VALUES(13,'http://[bad',0);
INSERT INTO "urls" VALUES(14,'priced POST 083eb244928dc5036177e1542d82c5e9 http://old.test/price',1);
INSERT INTO "urls" VALUES(15,'priced GET cae66941d9efbd404e4d88758ea67670 http://old.test/stock',1);
INSERT INTO "urls" VALUES(16,' GET cae66941d9efbd404e4d88758ea67670 http://old.test/data',1);
INSERT INTO "urls" VALUES(17,'http://old.test/data',1);
INSERT INTO "urls" VALUES(18,'http://old.test/denied',0);
INSERT INTO "urls" VALUES(19,'http://old.test/private',1);
INSERT INTO "urls" VALUES(20,'yielded http://old.test/price',0);
INSERT INTO "urls" VALUES(21,'yielded http://old.test/stock',0);
INSERT INTO "urls" VALUES(22,'yielded http://old.test/lambda',0);
INSERT INTO "urls" VALUES(23,'yielded http://old.test/data',0);
INSERT INTO "urls" VALUES(24,'http://old.test/2',1);
INSERT INTO "urls" VALUES(25,'<lambda> GET cae66941d9efbd404e4d88758ea67670 http://old.test/lambda',1);
INSERT INTO "urls" VALUES(26,'answer GET cae66941d9efbd404e4d88758ea67670 http://old.test/api',1);
INSERT INTO "urls" VALUES(27,'http://old.test/stop',1);
INSERT INTO "urls" VALUES(28,'yielded http://old.test/api',0);
CREATE INDEX jobs_in_order ON jobs (state, host, priority DESC, turn);
CREATE INDEX withdrawn_items ON items (position) WHERE record = '';
COMMIT;
PRAGMA user_version = 2;
