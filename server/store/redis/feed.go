package redis

import (
	"context"
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"vitrine/server/store"
)

// A cursor is the id of the last item read from each shard's feed, each followed by a space.
var cursorPattern = regexp.MustCompile(`^(\d{1,19}-\d{1,19} ){16}$`)

// Changes implements store.Store. It reads each feed from the cursor's own item: if that is gone,
// the feed was trimmed, flushed, or lost its tail in a failover.
func (s *Store) Changes(ctx context.Context, after store.Cursor) (store.Changes, error) {
	if !cursorPattern.MatchString(string(after)) {
		end, err := s.feedEnd(ctx)
		return store.Changes{Next: end, Gap: after != ""}, err
	}
	places := strings.Fields(string(after))
	commands := make([]*goredis.XMessageSliceCmd, store.Shards)
	for shard, place := range places {
		commands[shard] = goredis.NewXMessageSliceCmd(ctx, "xrange", shardKey(uint8(shard), feedName), place, "+")
	}
	if err := read(ctx, s, commands, func(shard int) uint8 { return uint8(shard) }); err != nil {
		return store.Changes{}, err
	}

	var changes store.Changes
	for shard, c := range commands {
		items := c.Val()
		if len(items) == 0 || items[0].ID != places[shard] {
			end, err := s.feedEnd(ctx)
			return store.Changes{Next: end, Gap: true}, err
		}
		for _, item := range items[1:] {
			text, _ := item.Values["keys"].(string)
			keys, err := parseNews(changes.Keys, text)
			changes.Keys, changes.Gap = keys, changes.Gap || err != nil
		}
		changes.Next += store.Cursor(items[len(items)-1].ID + " ")
	}
	return changes, nil
}

func (s *Store) feedEnd(ctx context.Context) (end store.Cursor, err error) {
	commands := make([]*goredis.Cmd, store.Shards)
	for shard := range commands {
		in := invocation{lane: s.lanes[shard%len(s.lanes)], shard: uint8(shard)}
		commands[shard] = in.bySource(endScript)
	}
	if err := read(ctx, s, commands, func(shard int) uint8 { return uint8(shard) }); err != nil {
		return "", err
	}
	for _, c := range commands {
		id, err := c.Text()
		if err != nil {
			return "", err
		}
		end += store.Cursor(id + " ")
	}
	return end, nil
}

// news is the keys of one item of the feed. Each is its shard and its id, with its advertiser and
// kind between them where those differ from the key before. A text follows its 16-bit length.
type news struct {
	bytes []byte
	last  store.Key
}

const newTable = 0x80 // is added to the shard of a key that has an advertiser and a kind

func (n *news) add(key store.Key) {
	texts := []string{key.Advertiser, string(key.Kind), key.ID}
	if key.Advertiser == n.last.Advertiser && key.Kind == n.last.Kind {
		n.bytes, texts = append(n.bytes, key.Shard), texts[2:]
	} else {
		n.bytes = append(n.bytes, key.Shard+newTable)
	}
	for _, text := range texts {
		n.bytes = append(binary.BigEndian.AppendUint16(n.bytes, uint16(len(text))), text...)
	}
	n.last = key
}

var errNews = errors.New("an item of the change feed is damaged")

func parseNews(keys []store.Key, news string) ([]store.Key, error) {
	var key store.Key
	keys = slices.Grow(keys, len(news)/16)
	for news != "" {
		texts := []*string{&key.Advertiser, (*string)(&key.Kind), &key.ID}
		if news[0] < newTable {
			texts = texts[2:]
		}
		key.Shard, news = news[0]%store.Shards, news[1:]
		for _, text := range texts {
			if len(news) < 2 {
				return keys, errNews
			}
			end := 2 + int(news[0])<<8 + int(news[1])
			if end > len(news) {
				return keys, errNews
			}
			*text, news = news[2:end], news[end:]
		}
		keys = append(keys, key)
	}
	return keys, nil
}
