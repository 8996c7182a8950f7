BEGIN TRANSACTION;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "families" VALUES('http://old.test/*',2);
INSERT INTO "families" VALUES('http://old.test/denied?',1);
CREATE TABLE feed_files (key TEXT PRIMARY KEY, note TEXT NOT NULL);
INSERT INTO "feed_files" VALUES('1e9193d594534cf5','{"feed": "/project/items.jsonl", "kind": "287bb5af", "batch": 1, "uri": "/project/items.jsonl", "held": [[[0, 16]], 16, 0, [0, 3301, 3301, "7b226b696e64223a20227265646972656374222c202275726c223a2022687474703a2f2f6f6c642e746573742f222c2022737461747573223a203330322c20226d657373616765223a20225265646972656374733a2033303220746f20687474703a2f2f6f6c642e746573742f686f6d65222c2022726566657272657273223a205b5d7d0a7b226b696e64223a20226d61726b7570222c202275726c223a2022687474703a2f2f6f6c642e746573742f686f6d65222c2022737461747573223a203230302c20226d", 3301, 1297172101]], "coming": null, "is_adding": true, "is_stale": false, "key": "1e9193d594534cf5"}');
CREATE TABLE findings (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, record TEXT NOT NULL);
INSERT INTO "findings" VALUES(1,X'3431BCA43F48C5CEC0B6B7CF1921341B','{"kind":"redirect","url":"http://old.test/","status":302,"message":"","referrers":[]}');
INSERT INTO "findings" VALUES(2,X'4CB1DEDE320855FE276D53047B7196E8','{"kind":"markup","url":"http://old.test/home","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(3,X'F80D1B67FE224BBE318BC84059025766','{"kind":"broken-link","url":"http://[bad","status":null,"message":"Not a valid URL","referrers":[]}');
INSERT INTO "findings" VALUES(4,X'8E2A92B293C8CEEDA02C4387C022F229','{"kind":"markup","url":"http://old.test/leaf","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(5,X'7D105F6E8FE23375C9D21A64762F41CE','{"kind":"markup","url":"http://old.test/leaf","status":200,"message":"</b> closes nothing: no such element is open here.","referrers":[],"code":"stray-end-tag","line":4,"column":1}');
INSERT INTO "findings" VALUES(6,X'10B62F7B1D277AD3ADF41D862B14D697','{"kind":"markup","url":"http://old.test/raises","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(7,X'5B75FE950C74609481423627F00368E6','{"kind":"markup","url":"http://old.test/1","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(8,X'3DFFF2EB87B32A2CE127D345AD9B73FA','{"kind":"unverified","url":"http://old.test/private","status":null,"message":"Could not verify: Forbidden by robots.txt","referrers":[]}');
INSERT INTO "findings" VALUES(9,X'1CACB4FC50BCEB371672D3014B95CE07','{"kind":"markup","url":"http://old.test/denied?utm_source=a","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(10,X'448B4AE6312C110584FD54B3C2761F89','{"kind":"redirect","url":"http://old.test/moved","status":302,"message":"","referrers":[]}');
INSERT INTO "findings" VALUES(11,X'CC074C284E665D77BF6B9490DE582F1F','{"kind":"broken-link","url":"http://old.test/gone","status":404,"message":"404 Not Found","referrers":[]}');
INSERT INTO "findings" VALUES(12,X'0418D6A738BB8B39D27E69B324609A28','{"kind":"markup","url":"http://old.test/2","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":[],"code":"missing-doctype","line":1,"column":1}');
INSERT INTO "findings" VALUES(13,X'FC0AC906BCB1D2E59BE32F2C1D45AA4C','{"kind":"broken-link","url":"http://remote.test/","status":404,"message":"404 Not Found","referrers":[]}');
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE items (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "items" VALUES(0,' [{"kind":"redirect","url":"http://old.test/","status":302,"message":"Redirects: 302 to http://old.test/home","referrers":["list",[]]},{}]');
INSERT INTO "items" VALUES(1,' [{"kind":"markup","url":"http://old.test/home","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(2,' [{"kind":"broken-link","url":"http://[bad","status":null,"message":"Not a valid URL","referrers":["list",[{"url":"http://old.test/home","line":9,"text":"to http://[bad"}]]},{}]');
INSERT INTO "items" VALUES(3,' [{"kind":"markup","url":"http://old.test/leaf","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(4,' [{"kind":"markup","url":"http://old.test/leaf","status":200,"message":"</b> closes nothing: no such element is open here.","referrers":["list",[]],"code":"stray-end-tag","line":4,"column":1},{}]');
INSERT INTO "items" VALUES(5,' [{"kind":"markup","url":"http://old.test/raises","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(6,' [{"kind":"markup","url":"http://old.test/1","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(7,' [{"kind":"unverified","url":"http://old.test/private","status":null,"message":"Could not verify: Forbidden by robots.txt","referrers":["list",[{"url":"http://old.test/leaf","line":2,"text":"to /private"}]]},{}]');
INSERT INTO "items" VALUES(8,' [{"kind":"markup","url":"http://old.test/denied?utm_source=a","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(9,' [{"kind":"redirect","url":"http://old.test/moved","status":302,"message":"Redirects: 302 to http://old.test/leaf","referrers":["list",[{"url":"http://old.test/home","line":3,"text":"to /moved"}]]},{}]');
INSERT INTO "items" VALUES(10,' [{"kind":"broken-link","url":"http://old.test/gone","status":404,"message":"404 Not Found","referrers":["list",[{"url":"http://old.test/home","line":4,"text":"to /gone"}]]},{}]');
INSERT INTO "items" VALUES(11,' [{"kind":"markup","url":"http://old.test/2","status":200,"message":"The page does not start with <!DOCTYPE html>, so browsers use their quirks mode.","referrers":["list",[]],"code":"missing-doctype","line":1,"column":1},{}]');
INSERT INTO "items" VALUES(12,' [{"kind":"broken-link","url":"http://remote.test/","status":404,"message":"404 Not Found","referrers":["list",[{"url":"http://old.test/home","line":8,"text":"to http://remote.test/"}]]},{}]');
INSERT INTO "items" VALUES(13,' [{"kind":"broken-link","url":"http://old.test/broken","status":500,"message":"500 Internal Server Error","referrers":["list",[{"url":"http://old.test/home","line":5,"text":"to /broken"}]]},{}]');
INSERT INTO "items" VALUES(14,' [{"kind":"limit","url":"http://old.test/stop","status":null,"message":"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)","referrers":["list",[{"url":"http://old.test/2","line":1,"text":"to /stop"}]]},{}]');
INSERT INTO "items" VALUES(15,' [{"kind":"broken-fragment","url":"http://old.test/leaf#nowhere","status":200,"message":"No element has the id \"nowhere\"","referrers":["list",[{"url":"http://old.test/leaf","line":3,"text":"to /leaf#nowhere"}]]},{}]');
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
CREATE TABLE ledger (
    id INTEGER PRIMARY KEY, -- of its key, in urls
    outcome TEXT NOT NULL,
    url TEXT, -- unless it is the key
    reason TEXT, -- as JSON
    kept TEXT -- the whole entry, if it is not final
);
INSERT INTO "ledger" VALUES(1,'redirect',NULL,'"302 to http://old.test/home"',NULL);
INSERT INTO "ledger" VALUES(2,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(3,'gone','http://[bad','"Not a valid URL"',NULL);
INSERT INTO "ledger" VALUES(4,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(5,'file',NULL,'"application/pdf"',NULL);
INSERT INTO "ledger" VALUES(6,'redirect',NULL,'"302 to http://old.test/leaf"',NULL);
INSERT INTO "ledger" VALUES(7,'gone',NULL,'"404 Not Found"',NULL);
INSERT INTO "ledger" VALUES(8,'failed',NULL,'"500 Internal Server Error"','{"job":["http://old.test/broken","http://old.test/broken",{"depth":1,"from":"http://old.test/home"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["failed","500 Internal Server Error",[{"kind":"broken-link","url":"http://old.test/broken","status":500,"message":"500 Internal Server Error","referrers":[]}],true]}');
INSERT INTO "ledger" VALUES(9,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(10,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(11,'gone','http://remote.test/','"404 Not Found"',NULL);
INSERT INTO "ledger" VALUES(14,'page','http://old.test/denied?utm_source=a',NULL,NULL);
INSERT INTO "ledger" VALUES(15,'excluded',NULL,'"Could not verify: Forbidden by robots.txt"',NULL);
INSERT INTO "ledger" VALUES(17,'page',NULL,NULL,NULL);
INSERT INTO "ledger" VALUES(19,'cut',NULL,'"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)"','{"job":["http://old.test/stop","http://old.test/stop",{"depth":3,"from":"http://old.test/2"}],"numbers":{"priority":0,"rank":0,"deaths":0},"entry":["cut","Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)",[{"kind":"limit","url":"http://old.test/stop","status":null,"message":"Not requested: it is more than 2 links from the start (HTMLQ_MAX_DEPTH)","referrers":[]}],true]}');
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
INSERT INTO "links" VALUES(4,2,'[[1,"to /leaf"]]');
INSERT INTO "links" VALUES(4,4,'[[3,"to /leaf#nowhere"]]');
INSERT INTO "links" VALUES(5,2,'[[2,"to /doc.pdf"]]');
INSERT INTO "links" VALUES(6,2,'[[3,"to /moved"]]');
INSERT INTO "links" VALUES(7,2,'[[4,"to /gone"]]');
INSERT INTO "links" VALUES(8,2,'[[5,"to /broken"]]');
INSERT INTO "links" VALUES(9,2,'[[6,"to /raises"]]');
INSERT INTO "links" VALUES(10,2,'[[7,"to /1"]]');
INSERT INTO "links" VALUES(12,2,'[[8,"to http://remote.test/"]]');
INSERT INTO "links" VALUES(13,2,'[[9,"to http://[bad"]]');
INSERT INTO "links" VALUES(14,4,'[[1,"to /denied?utm_source=a"]]');
INSERT INTO "links" VALUES(15,4,'[[2,"to /private"]]');
INSERT INTO "links" VALUES(16,4,'[[3,"to /leaf#nowhere"]]');
INSERT INTO "links" VALUES(17,10,'[[1,"to /2"]]');
INSERT INTO "links" VALUES(19,17,'[[1,"to /stop"]]');
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('check','{"start":"http://old.test/","external":true,"external-fragments":false,"no-markup":false,"nu":false,"render":false,"allow":[],"deny":[],"sitemap":[],"within":[],"base-url":[],"accept":[]}');
INSERT INTO "notes" VALUES('has journal','true');
INSERT INTO "notes" VALUES('first start','"92b767875df5d8b889d31c8add6c732d"');
INSERT INTO "notes" VALUES('heritage 92b767875df5d8b889d31c8add6c732d','{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/","headers":{},"body":["bytes",""],"cookies":{},"meta":{},"encoding":"utf-8","flags":["list",[]],"cb_kwargs":{},"callback":null,"dont_filter":false,"errback":null,"method":"GET","priority":0}}');
INSERT INTO "notes" VALUES('redirect http://old.test/','[302,"http://old.test/home"]');
INSERT INTO "notes" VALUES('missing http://old.test','[null,null,false,null,false]');
INSERT INTO "notes" VALUES('anchors http://old.test/home','[]');
INSERT INTO "notes" VALUES('witness old.test','["http://old.test/home","http://old.test/home",{"via":[["http://old.test/",302]],"start":true,"request":{"class":"scrapy.http.request:Request","values":{"url":"http://old.test/home","headers":{},"body":["bytes",""],"cookies":{},"meta":{"allow_offsite":true,"verbatim_url":true},"encoding":"utf-8","flags":["list",[]],"cb_kwargs":{},"callback":null,"dont_filter":false,"errback":null,"method":"GET","priority":0}}}]');
INSERT INTO "notes" VALUES('anchors http://old.test/leaf','[]');
INSERT INTO "notes" VALUES('anchors http://old.test/raises','[]');
INSERT INTO "notes" VALUES('anchors http://old.test/1','[]');
INSERT INTO "notes" VALUES('anchors http://old.test/denied','[]');
INSERT INTO "notes" VALUES('redirect http://old.test/moved','[302,"http://old.test/leaf"]');
INSERT INTO "notes" VALUES('anchors http://old.test/2','[]');
CREATE TABLE provisional_items (key TEXT PRIMARY KEY, positions TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "provisional_items" VALUES('conclusion','[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]');
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
INSERT INTO "redirects" VALUES('http://old.test/home','http://old.test/');
INSERT INTO "redirects" VALUES('http://old.test/leaf','http://old.test/moved');
CREATE TABLE sites (host TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO "sites" VALUES('old.test');
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE, seen INTEGER NOT NULL);
INSERT INTO "urls" VALUES(1,'http://old.test/',1);
INSERT INTO "urls" VALUES(2,'http://old.test/home',1);
INSERT INTO "urls" VALUES(3,'refusal http://[bad',1);
INSERT INTO "urls" VALUES(4,'http://old.test/leaf',1);
INSERT INTO "urls" VALUES(5,'http://old.test/doc.pdf',1);
INSERT INTO "urls" VALUES(6,'http://old.test/moved',1);
INSERT INTO "urls" VALUES(7,'http://old.test/gone',1);
INSERT INTO "urls" VALUES(8,'http://old.test/broken',1);
INSERT INTO "urls" VALUES(9,'http://old.test/raises',1);
INSERT INTO "urls" VALUES(10,'http://old.test/1',1);
INSERT INTO "urls" VALUES(11,'probe http://remote.test/',1);
INSERT INTO "urls" VALUES(12,'http://remote.test/',1);
INSERT INTO "urls" VALUES(13,'http://[bad',0);
INSERT INTO "urls" VALUES(14,'http://old.test/denied',1);
INSERT INTO "urls" VALUES(15,'http://old.test/private',1);
INSERT INTO "urls" VALUES(16,'http://old.test/leaf#nowhere',0);
INSERT INTO "urls" VALUES(17,'http://old.test/2',1);
INSERT INTO "urls" VALUES(18,'http://old.test/denied?utm_source=a',0);
INSERT INTO "urls" VALUES(19,'http://old.test/stop',1);
INSERT INTO "urls" VALUES(20,'conclusion [6, 1, 2, 3, 1, 1, 1, 0]',1);
CREATE INDEX jobs_in_order ON jobs (state, host, priority DESC, turn);
CREATE INDEX withdrawn_items ON items (position) WHERE record = '';
COMMIT;
PRAGMA user_version = 2;
