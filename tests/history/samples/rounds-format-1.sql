BEGIN TRANSACTION;
CREATE TABLE families (family TEXT PRIMARY KEY, size INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE feed_files (key TEXT PRIMARY KEY, note TEXT NOT NULL);
INSERT INTO "feed_files" VALUES('d5fa5b527e20174a','{"feed": "changes.jsonl", "kind": "54e61ce3", "batch": 1, "uri": "/crawl/changes.jsonl", "held": [[], 0, 0, [0, 0, 0, "", 0, 0]], "coming": null, "is_adding": true, "is_stale": false, "key": "d5fa5b527e20174a", "draft": "", "version": 3}');
INSERT INTO "feed_files" VALUES('ce9f926d0b0c128e','{"feed": "/crawl/items.jsonl", "kind": "287bb5af", "batch": 1, "uri": "/crawl/items.jsonl", "held": [[[0, 12]], 12, 0, [1606, 2411, 805, "7b22736b75223a20225330222c20227072696365223a2031302c20227365656e223a20313739383733373531392e3639333132322c202273746f636b223a20307d0a7b22736b75223a20225331222c20227072696365223a2031312c20227365656e223a20313739383733373531392e363933393533352c202273746f636b223a20307d0a7b22736b75223a20225332222c20227072696365223a2031322c20227365656e223a20313739383733373531392e363934373939322c202273746f636b223a20307d0a", 805, 2931526987]], "coming": null, "is_adding": true, "is_stale": false, "key": "ce9f926d0b0c128e", "draft": "", "version": 4}');
INSERT INTO "feed_files" VALUES('ba7d87d981299df0','{"feed": "items.jsonl", "kind": "936034fc", "batch": 1, "uri": "/crawl/items.jsonl", "held": [[[0, 12]], 12, 0, [2411, 3216, 805, "7b22736b75223a20225330222c20227072696365223a2031302c20227365656e223a20313739383733373531392e3639333132322c202273746f636b223a20307d0a7b22736b75223a20225331222c20227072696365223a2031312c20227365656e223a20313739383733373531392e363933393533352c202273746f636b223a20307d0a7b22736b75223a20225332222c20227072696365223a2031322c20227365656e223a20313739383733373531392e363934373939322c202273746f636b223a20307d0a", 805, 2931526987]], "coming": null, "is_adding": true, "is_stale": false, "key": "ba7d87d981299df0", "draft": "", "version": 2}');
CREATE TABLE holds (host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE items (position INTEGER PRIMARY KEY, record TEXT NOT NULL);
INSERT INTO "items" VALUES(0,'@GkhHywg_bymO9a-ZmFM1 [{"sku":"S0","price":10,"seen":1798737519.693122,"stock":0},{}]');
INSERT INTO "items" VALUES(1,'@RcxrB3AkTZG610gg0WRK [{"sku":"S1","price":11,"seen":1798737519.6939535,"stock":0},{}]');
INSERT INTO "items" VALUES(2,'@j2GC-aOAoG-O99dyhgL- [{"sku":"S2","price":12,"seen":1798737519.6947992,"stock":0},{}]');
INSERT INTO "items" VALUES(3,'@j4MigDS4mZuMnbExcd1C [{"sku":"S3","price":13,"seen":1798737519.6950736,"stock":0},{}]');
INSERT INTO "items" VALUES(4,'@jqcyvmjo4GQrR1TkFzHi [{"sku":"S4","price":14,"seen":1798737519.6952813,"stock":0},{}]');
INSERT INTO "items" VALUES(5,'@2Yi0ttIRiyrZBm-8wOo6 [{"sku":"S5","price":15,"seen":1798737519.7173235,"stock":0},{}]');
INSERT INTO "items" VALUES(6,'@Qr3_wTwXVflnOI9JIygB [{"sku":"S6","price":16,"seen":1798737519.7225626,"stock":0},{}]');
INSERT INTO "items" VALUES(7,'@1z9mXwFlEN1Ato2MNTxq [{"sku":"S7","price":17,"seen":1798737519.7229285,"stock":0},{}]');
INSERT INTO "items" VALUES(8,'@hb8UCPbP6kah5NXwvfKx [{"sku":"S9","price":19,"seen":1798737519.7291284,"stock":0},{}]');
INSERT INTO "items" VALUES(9,'@IFzygU80HGitNKt6Ncec [{"sku":"S8","price":18,"seen":1798737519.7287495,"stock":0},{}]');
INSERT INTO "items" VALUES(10,'@nduTFkWZQStMRdk14tWn [{"sku":"S11","price":21,"seen":1798737519.7448542,"stock":0},{}]');
INSERT INTO "items" VALUES(11,'@D4659ejuuxPTZc4Lf44X [{"sku":"S10","price":20,"seen":1798737519.7452157,"stock":0},{}]');
CREATE TABLE links (
    target INTEGER, page INTEGER, places TEXT NOT NULL, PRIMARY KEY (target, page)
) WITHOUT ROWID;
CREATE TABLE provisional_items (key TEXT PRIMARY KEY, positions TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "provisional_items" VALUES('0Tujz_h2_D5xvfWA','[6]');
INSERT INTO "provisional_items" VALUES('CFraUQUqsXtSozHh','[11]');
INSERT INTO "provisional_items" VALUES('KIbCsgwJYi5mB266','[2]');
INSERT INTO "provisional_items" VALUES('MnJVzKdtxCYhw0dk','[9]');
INSERT INTO "provisional_items" VALUES('QN6Dgr43e9s9qTqV','[1]');
INSERT INTO "provisional_items" VALUES('RPWBruYgp5voLMI5','[8]');
INSERT INTO "provisional_items" VALUES('aXXwQ6q8nwFTBaE_','[4]');
INSERT INTO "provisional_items" VALUES('fL0MdDAeFjypO-tL','[7]');
INSERT INTO "provisional_items" VALUES('fQf6EibtcCPZYzbS','[0]');
INSERT INTO "provisional_items" VALUES('uAepTfYKCXLztkmu','[10]');
INSERT INTO "provisional_items" VALUES('yhtKvlp_jcaNCTV2','[5]');
INSERT INTO "provisional_items" VALUES('ysIhKvSR8ZkTXC9y','[3]');
CREATE TABLE records (
    id INTEGER PRIMARY KEY, shelf TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
    UNIQUE (shelf, key)
);
INSERT INTO "records" VALUES(6,'baseline-6470be22','items 0','"eF591F1PGkEUBuD/MtdLM2fmnPnwTq2gtYAirRbXNPOxg0iBFkHApv+9Yb3prkvvJjnJ5EnOe977e5azG54zlrEQsShIy2hVElYlRO95Qs0y1pk+nu824+9+N+tb1xrN2l1gGbv/nbPn6TpnR2+fZDn7uZyEImdHwLOcPRfFfP/W1mipCewHbjRxTfvZahGmOTvif7Lffx7YQ1ZKoJQ4rkAhJkfOhGQgCKedBs8yNgjb5Yk8ng5HHQV8POa3g8u6BPKKBJolloxRByGihADKQNIngQAqIThHgUA6lrEn0Tltuf7xotPqWxt3j+PPrTpEVCGiEQIcBdBhCZaSCMnyJL0hEUk5DEo6Q4XZS36F3cvsaYGd6+UAhtP26/mkLsGqBA9IiAMcXo4sJUYGwSMI70UAJSNp7qMxdi/B7mT88QZno3V37s+2IcJpXSKrEnlAgppKZGNKdAkRWoPX1orCGsE5d8HwqCKyjMGrnd1t2j/OenC8Wohub7j9VYfoKkQ3QxCVpHLWKDGlhCftbDLgwIIrQlQhxmjj/nIu2q+78RfDzzuTVe9ypXqhCHWJqUrMAQkpbsoINUqolBTeiBgF14UijUXkIbgEWLCMiW8TvlpdDCa75ehk1jKb/kLVJVSVlFF4d8OAQmh1OCbqTSJJJkWIogABYKwFbTTsJddL+X0z3Nx9TT/m/Qv76WI3PqlLVFVSnkeDBMX/cmJLCTodokxGO6+BgKzkPlC5hkdvvpxe+Ss1dY/Uu9u8pMttXWKrEntgO4ZLWTZN43bgrWJBy2DJWiBPipQtuIqFd5xl7CMqssXTer29Go4Cfk6Id3XK/pd/OlY0dyxoLsn+x/JWsl6oIDVoDCJ6oa0nLbyLiWVsHtfD9vR2dH2z6g7iFHB1O39nqbasaG5Z0MCx6Xwe/gIPac6q"');
INSERT INTO "records" VALUES(7,'baseline-6470be22','steps 0','"eF59kl2zQlAYhf/Le73NICmXJEIiSdKcMSISWx9I+vVnRrd73D+zZs1az+kEzFfAfqeUyw0jNnfW3LifJyAwaZ3yJdPG7EQMP0u+0D8h/KETsMecbhrNyftXIGFq3ll3HhBMkuzAv6XaFM0gsJ2vvk/tgZc5fipcbm37sd0g5tYpx/mAQKPXcXV+9vKLbhTx68U6tRx4tbiu+i4Lzz22hIgKsGIygOBQ03xT4O+V3zAPzOwqzLwGXlO+fbaf0ys1bzZGw2/iSwwIOKwyXB4oi8d6HtgLRrWPxsBvX5OwczvfS8vK0gRd6zMJECiRlkr+vi597PdFutNmvDzwTvx5SROxcAOVZ+gsow+OAQhmIY23nIjns13cBmFdhQ9q4K/n+X5hn22+iK7Tjd+9U+MDCBpq63jWtD3sVp3mHw33UbMDf2PVBRVZ4l2lLEFI+mu2pgCB/Iy6RG6pXsgmSm2WFyaTfjxn5pm843DQmtV5+YkTZgEIrITN5XJWf6/8JfRULyva3z63Z9y/8e3OqduXw7iF8l3lgGAaSfojub/do3iQrVbxeLMc8qukdZXiEGx3jekkBcM1hwoQ5I5BKwHWRdHOS8/pj3KrDDxRFATqbF52Uc1FoWasnQddXMJfPlGUEZ4oCgJJnbNXY6I5rlxHHV8GfvP7iygKgqRW6iq9SLHsLdhlJCz1NBv6E0UZ6UMUZYQnijLShyjKSD5RlJF8oigjPFGUEZ4oyshfRFFG8onHj+xDPB4B/P39A7amjos="');
INSERT INTO "records" VALUES(9,'notes','spider','"products"');
INSERT INTO "records" VALUES(10,'notes','has journal','true');
INSERT INTO "records" VALUES(11,'notes','witness 127.0.0.1:41431','["BTbgyrRPGP6dKkVO","http://127.0.0.1:41431/list/0",{"start":true,"call":{"meta":{"is_start_request":true}}},"page 188 7731d823"]');
INSERT INTO "records" VALUES(12,'notes','started','true');
INSERT INTO "records" VALUES(13,'baseline-8592cbac','items 0','"eF591F1PGkEUBuD/MtdLM+fMmS/v1Ba0FlCk1eKaZj52ECnQIhSw6X9vWG66K9u7SSaZPHvOu+/DA8vZLc8Zy1iIVBRSi2hVQqsSkfc8kWYZ60yfLnab8Te/m/Wta41m7S6wjD38ztnLdJ2zk8MjWc5+LCehyNkJ8CxnL0Ux35+1NVpoCfadsgIQ91erRZjm7IT/yX7/eWSPWQmBEuK4AkWUnHQmJAMBnXYaPMvYIGyXZ+J0Ohx1FPDxmN8NruoQyCsQaIJYKWSjBEsJkAhS+IQEoBKBczJIEI5l7Bk75y3XP110Wn1r4+5p/KlVl2BVUn73kZGQtrZ5JqKUGBGQR0DvMYASUWruozF2L6HuZPz+lmajdXfuP2xDhPO6RFQlomEmkmuhGmdCpSRCsjwJbyRGqRwFJZyRhdlLfobdr9nzgjo3ywEMp+3Xi0ldQlUJNUnQHJRHcyJLSeENxohcF0pqKiIPwSWggmUMv074anU5mOyWo7NZy2z6C1WXyKqkzMKb7WjQAv+TE3WQCCmSkkRYAAIYa0EbDXvJzVJ82ww391/S93n/0n683I3P6hJVlZQbeCtBlAqbt6NLCWoNfp+nwhrknLtgeFSRWMbg1c7uN+3vH3pwulpgtzfc/qxLdFWij25HI1o0zf+OLSXkdIgiGe28BgnSCu6DLALL2JM3n8+v/bWauifZu9/8SlfbusRWJbZBYgFNmaGjOTGlhCftbDLgwIIrQlQhxmjjvtgu26+78WfDLzqTVe9qpXqhBFaKzVQlpkFiNNnmmcCh2jyqIDRoChg9auulRu9iYhmbx/WwPb0b3dyuuoM4BVrdzetD2b/yT8ni8W7TREZSc6PAoe9Bi2CltSC9VFLZgqtYeMdZxt6TkrZ4Xq+318NRoE+J6P6NhVctxwtfk0SQZY5qG3r8C1Agz30="');
INSERT INTO "records" VALUES(14,'baseline-8592cbac','steps 0','"eF59kl2zQlAYhf/Le73NICmXJEIiSdKcMSISWx9I+vVnRrd73D+zZs1az+kEzFfAfqeUyw0jNnfW3LifJyAwaZ3yJdPG7EQMP0u+0D8h/KETsMecbhrNyftXIGFq3ll3HhBMkuzAv6XaFM0gsJ2vvk/tgZc5fipcbm37sd0g5tYpx/mAQKPXcXV+9vKLbhTx68U6tRx4tbiu+i4Lzz22hIgKsGIygOBQ03xT4O+V3zAPzOwqzLwGXlO+fbaf0ys1bzZGw2/iSwwIOKwyXB4oi8d6HtgLRrWPxsBvX5OwczvfS8vK0gRd6zMJECiRlkr+vi597PdFutNmvDzwTvx5SROxcAOVZ+gsow+OAQhmIY23nIjns13cBmFdhQ9q4K/n+X5hn22+iK7Tjd+9U+MDCBpq63jWtD3sVp3mHw33UbMDf2PVBRVZ4l2lLEFI+mu2pgCB/Iy6RG6pXsgmSm2WFyaTfjxn5pm843DQmtV5+YkTZgEIrITN5XJWf6/8JfRULyva3z63Z9y/8e3OqduXw7iF8l3lgGAaSfojub/do3iQrVbxeLMc8qukdZXiEGx3jekkBcM1hwoQ5I5BKwHWRdHOS8/pj3KrDDxRFATqbF52Uc1FoWasnQddXMJfPlGUEZ4oCgJJnbNXY6I5rlxHHV8GfvP7iygKgqRW6iq9SLHsLdhlJCz1NBv6E0UZ6UMUZYQnijLShyjKSD5RlJF8oigjPFGUEZ4oyshfRFFG8onHj+xDPB4B/P39A7amjos="');
INSERT INTO "records" VALUES(15,'notes','round','[1,"tue",2,["mon"],["baseline-6470be22",1,1,[["sku"],["seen"]]],[["baseline-8592cbac",1,1,[["sku"],["seen"]]],{},"DQwzUiz-b0ql2u7orUQV"]]');
CREATE TABLE redirects (target TEXT, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL, -- queued, held, hidden, or its outcome
    is_seen INTEGER NOT NULL, -- if not, its entry is only noted
    host TEXT,
    url TEXT, -- unless it is the key
    parent TEXT,
    -- While it is queued or held:
    data TEXT, priority INTEGER, rank INTEGER, deaths INTEGER, turn INTEGER,
    -- With an outcome:
    reason TEXT, -- as JSON
    kept TEXT -- the whole entry, if it may be reopened
);
INSERT INTO "requests" VALUES(1,'BTbgyrRPGP6dKkVO','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/list/0','',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(2,'QbOdxTqXhNVf8otm','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/0','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(3,'2ThlIVcP0-IQr8WD','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/1','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(4,'efB1JofAOC-xrVKR','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/2','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(5,'iIwadKMSVkx0r4yD','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/3','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(6,'9H9KboUtZyyawCqf','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/4','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(7,'QVFH8QvUraIK9StJ','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/list/1','dsFsnfeBcDVC2Ea9EJfg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(8,'fQf6EibtcCPZYzbS','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/0','Ws06tkmzh6N1pm1Snm1r',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(9,'QN6Dgr43e9s9qTqV','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/1','7_0mQ4Am87ScuZ_sn_p-',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(10,'KIbCsgwJYi5mB266','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/2','DqawdDu-y9g3FsMle1gB',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(11,'ysIhKvSR8ZkTXC9y','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/3','Od2iDl7szh6e_VGVgkur',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(12,'aXXwQ6q8nwFTBaE_','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/4','5aBJpdovTYAWDOuFV6Ml',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(13,'-XtD25EyGgpxUskO','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/5','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(14,'szVPyQuwbf5tfQrs','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/6','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(15,'wGytv3QMZSNrLBFq','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/7','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(16,'hEFWXSK9wo8vgR9d','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/8','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(17,'cfUFdAKfP9sR2-_j','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/9','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(18,'BCXJXC0vZh5tG7dD','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/list/2','G78lwas4a_IKLRp0ke_l',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(19,'yhtKvlp_jcaNCTV2','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/5','3dgW6vBsMAMZZPRzJUfP',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(20,'0Tujz_h2_D5xvfWA','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/6','FaIfBXUslXmXykfSI76D',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(21,'fL0MdDAeFjypO-tL','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/7','M0J-XBMPm23A_xE6kJx_',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(22,'MnJVzKdtxCYhw0dk','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/8','4mG14iZFCpL8ZPC1GPYK',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(23,'RPWBruYgp5voLMI5','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/9','t-QRVO5uWSHwIXYKTps2',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(24,'XGEnayC48iChKV7W','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/10','BG82hK3IRTDsaw6lZXtD',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(25,'tuFseUorFYinajNx','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/item/11','BG82hK3IRTDsaw6lZXtD',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(26,'uAepTfYKCXLztkmu','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/11','iRK0FZmJAAPilVRyYDuF',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "requests" VALUES(27,'CFraUQUqsXtSozHh','page',1,'127.0.0.1:41431','http://127.0.0.1:41431/api/10','I0LcnbqyDr0tFAzVcJ-E',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE urls (id INTEGER PRIMARY KEY, url TEXT NOT NULL UNIQUE);
CREATE INDEX queue ON requests (host, priority DESC, turn) WHERE state = 'queued';
CREATE INDEX kept ON requests (id) WHERE kept IS NOT NULL;
CREATE INDEX shelves ON records (shelf, id);
CREATE INDEX withdrawn_items ON items (position) WHERE record = '';
COMMIT;
PRAGMA user_version = 3;
