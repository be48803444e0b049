package redis

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/server/store"
	"vitrine/server/store/storetest"
)

func open(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func put(t *testing.T, s *Store, kind store.Kind, ids ...string) {
	t.Helper()
	var writes []store.Write
	for _, id := range ids {
		writes = append(writes, store.Write{Record: store.Record{Key: store.NewKey("default", kind, id), Version: 1, Value: []byte(`{"a":1}`)}})
	}
	_, err := s.Put(t.Context(), writes)
	require.NoError(t, err)
}

func changes(t *testing.T, s *Store, after store.Cursor) store.Changes {
	t.Helper()
	changes, err := s.Changes(t.Context(), after)
	require.NoError(t, err)
	return changes
}

func TestRedis(t *testing.T) {
	t.Parallel()
	storetest.Run(t, open(t, storetest.Redis(t)))
}

func TestValkey(t *testing.T) {
	valkey, err := exec.LookPath("valkey-server")
	if err != nil {
		t.Skip("valkey-server is not in PATH")
	}
	t.Setenv("VITRINE_TEST_REDIS_SERVER", valkey)
	storetest.Run(t, open(t, storetest.Redis(t)))
}

func TestOperatorCanReadARecord(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	put(t, open(t, server.URL()), "posterior", "shirt")
	keys := server.Do("KEYS", "vitrine:*:default:posterior:shirt").([]any)
	require.Len(t, keys, 1)
	assert.Equal(t, `{"a":1}`, server.Do("HGET", keys[0], "value"))
}

func TestShardsSpreadEvenlyOverSlots(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t, "cluster-enabled yes", "cluster-port "+storetest.FreePort(t))
	for shard := range uint8(store.Shards) {
		key := itemKey(store.RecordClass, store.Key{Advertiser: "{a}", ID: "{b}", Shard: shard})
		assert.InDelta(t, 1024*int(shard)+512, server.Do("CLUSTER", "KEYSLOT", key), 128)
	}
}

func TestFeedIsBoundedAndNoticesTrimming(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s := open(t, server.URL())
	start := changes(t, s, "").Next
	for cursor, round := start, 0; round < 12; round++ {
		ids := []string{"first"} // keeps every item in one shard's feed
		for i := range 500 {
			ids = append(ids, fmt.Sprint(round, i, strings.Repeat("x", 400)))
		}
		put(t, s, "product", ids...)
		latest := changes(t, s, cursor)
		require.False(t, latest.Gap)
		require.Len(t, latest.Keys, len(ids))
		cursor = latest.Next
	}
	assert.True(t, changes(t, s, start).Gap)
	assert.Less(t, server.Do("MEMORY", "USAGE", shardKey(store.NewKey("default", "", "first").Shard, feedName), "SAMPLES", 0), int64(3<<19))
}

// A flush, like a failover to a replica that lags, lets other items take the places of lost ones.
func TestFeedNoticesLostItems(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s := open(t, server.URL())
	changes(t, s, "")
	put(t, s, "product", "a")
	cursor := changes(t, s, "").Next

	server.Do("FLUSHALL")
	assert.True(t, changes(t, s, cursor).Gap)
	put(t, s, "product", "a")
	after := changes(t, s, cursor)
	assert.True(t, after.Gap)
	assert.False(t, changes(t, s, after.Next).Gap)
}

func TestDumpShowsTheStoreAsItBegan(t *testing.T) {
	t.Parallel()
	server := storetest.StartServer(t)
	s := open(t, server.URL())
	var keys []store.Key
	var ids []string
	for i := range 3 * dumpPage {
		keys, ids = append(keys, store.NewKey("default", "product", fmt.Sprint(i))), append(ids, fmt.Sprint(i))
	}
	put(t, s, "product", ids...)
	seen := map[store.Key]bool{}
	require.NoError(t, s.Dump(t.Context(), func(item store.Item) error {
		if len(seen) == 0 {
			put(t, s, "product", "later")
			require.NoError(t, s.Delete(t.Context(), keys))
		}
		seen[item.Key] = true
		return nil
	}))
	assert.Len(t, seen, len(keys))
	assert.NotContains(t, seen, store.NewKey("default", "product", "later"))
	assert.EqualValues(t, 0, server.Do("EXISTS", s.lanes[0].snapshot))

	err := s.Dump(t.Context(), func(store.Item) error { storetest.Contents(t, s); return nil })
	assert.Equal(t, fault.Conflict, fault.CodeOf(err), "a second dump takes over")
}

func TestOpensFormat1(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "dump.rdb")
	inFolder := "dir " + filepath.Dir(file)
	fixture := storetest.Fixture(t, "format1.rdb", func() []byte {
		server := storetest.StartServer(t, inFolder)
		storetest.WriteSample(t, open(t, server.URL()))
		server.Do("SAVE")
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		return data
	})
	require.NoError(t, os.WriteFile(file, fixture, 0o600))
	storetest.CheckSample(t, open(t, storetest.StartServer(t, inFolder, "appendonly no").URL()+"?durability=none"))
}

func FuzzNews(f *testing.F) {
	f.Add("default", "product", "shirt", []byte("\x83\x00\x01"))
	f.Fuzz(func(t *testing.T, advertiser, kind, id string, junk []byte) {
		keys := []store.Key{{ID: id}, store.NewKey(advertiser, store.Kind(kind), id), store.NewKey(advertiser, store.Kind(kind), "")}
		if store.Validate(keys) != nil {
			return
		}
		var n news
		for _, key := range keys {
			n.add(key)
			class, parsed, ok := parseItemKey(itemKey(store.TallyClass, key))
			require.True(t, ok && class == store.TallyClass && parsed == key)
		}
		parsed, err := parseNews(nil, string(n.bytes))
		require.NoError(t, err)
		require.Equal(t, keys, parsed)
		parsed, _ = parseNews(nil, string(n.bytes)+string(junk))
		require.Equal(t, keys, parsed[:len(keys)])
	})
}
