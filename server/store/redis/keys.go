package redis

import (
	"net/url"
	"slices"
	"strings"

	"vitrine/server/store"
)

// The keys of a shard all begin "vitrine:{TAG}:", and go on:
//
//	ADVERTISER:KIND:ID        a record: a hash of "version" and "value"
//	ADVERTISER:KIND#tally:ID  a tally: a hash of counters
//	ADVERTISER:KIND#ids       the ids that List returns: a sorted set
//	#marks:SET                a set of marks: a bitmap
//	#feed, #feed-end          the change feed: a stream, and the bytes that it has ever taken
//	#snapshot                 while a dump runs, the old content of each key that has changed
//
// The advertiser is percent-encoded, so it holds no ":" or "#". Only a key's first braces are
// its hash tag, so users' text cannot move it.
const (
	shardsPrefix = "vitrine:{"
	formatKey    = "vitrine:format"
	tallySuffix  = "#tally"
	marksName    = "#marks:"
	feedName     = "#feed"
	feedEndName  = "#feed-end"
	snapshotName = "#snapshot"
)

// tags are the shards' numbers, with letters chosen to put each near the middle of its own
// sixteenth of a cluster's slots. The bare numbers would crowd some nodes and leave others empty.
var tags = [store.Shards]string{"0ae", "1ab", "2bb", "3o", "4db", "5d", "6fb", "7fe", "8h", "9fc", "10o", "11am", "12bl", "13bk", "14dm", "15dj"}

func shardKey(shard uint8, name string) string { return shardsPrefix + tags[shard] + "}:" + name }

func itemKey(class store.Class, key store.Key) string {
	tag, advertiser := tags[key.Shard], url.QueryEscape(key.Advertiser)
	switch class {
	case store.RecordClass:
		return shardsPrefix + tag + "}:" + advertiser + ":" + string(key.Kind) + ":" + key.ID
	case store.TallyClass:
		return shardsPrefix + tag + "}:" + advertiser + ":" + string(key.Kind) + tallySuffix + ":" + key.ID
	default:
		return shardKey(key.Shard, marksName+key.ID)
	}
}

func indexKey(key store.Key) string {
	return shardKey(key.Shard, url.QueryEscape(key.Advertiser)+":"+string(key.Kind)+"#ids")
}

// parseItemKey is the inverse of itemKey. It reports false for any other key.
func parseItemKey(name string) (store.Class, store.Key, bool) {
	tag, name, _ := strings.Cut(strings.TrimPrefix(name, shardsPrefix), "}:")
	shard := slices.Index(tags[:], tag)
	if set, ok := strings.CutPrefix(name, marksName); ok {
		return store.MarksClass, store.Key{ID: set, Shard: uint8(shard)}, shard >= 0
	}
	parts := strings.SplitN(name, ":", 3)
	advertiser, err := url.QueryUnescape(parts[0])
	if shard < 0 || len(parts) < 3 || err != nil {
		return 0, store.Key{}, false
	}
	kind, isTally := strings.CutSuffix(parts[1], tallySuffix)
	key := store.Key{Advertiser: advertiser, Kind: store.Kind(kind), ID: parts[2], Shard: uint8(shard)}
	if isTally {
		return store.TallyClass, key, true
	}
	return store.RecordClass, key, true
}
