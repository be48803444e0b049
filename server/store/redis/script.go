package redis

import (
	"context"
	"embed"
	"math/rand/v2"
	"slices"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed lua
var sources embed.FS

var (
	addScript    = newScript("add")
	moveScript   = newScript("move")
	putScript    = newScript("put")
	deleteScript = newScript("delete")
	loadScript   = newScript("load")
	dumpScript   = newScript("dump")
	endScript    = newScript("end")
)

type script struct{ source, hash string }

func newScript(name string) script {
	var source []byte
	for _, file := range []string{"common", name} {
		text, err := sources.ReadFile("lua/" + file + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, text...)
	}
	return script{string(source), goredis.NewScript(string(source)).Hash()}
}

// loadScripts teaches a server the scripts that are called by their hashes. One that lacks them
// may have just restarted, and takes none of our writes until this is done.
func loadScripts(ctx context.Context, server *goredis.Client) error {
	if err := dropTornWrite(ctx, server); err != nil {
		return err
	}
	_, err := server.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		for _, s := range []script{addScript, moveScript, putScript, deleteScript, loadScript} {
			pipe.ScriptLoad(ctx, s.source)
		}
		return nil
	})
	return err
}

// dropTornWrite has a server begin a new append-only file. After a crash in the middle of a write,
// Redis 7 leaves half a transaction in the old one. It skips that half now, but would run it at its
// next start if another transaction followed, and events that were retried would count twice.
func dropTornWrite(ctx context.Context, server *goredis.Client) error {
	info, err := readInfo(ctx, server, "persistence")
	if err == nil && info["aof_enabled"] == "1" {
		if err = server.BgRewriteAOF(ctx).Err(); hidden(err) { // or another gateway has begun it
			return nil
		}
	}
	return err
}

// invocation is the keys and arguments of a script, beyond those that lua/common.lua takes.
type invocation struct {
	lane  *lane
	shard uint8 // whose feed takes the news: any of the lane's, since readers follow them all
	news  news
	keys  []any
	args  []any
}

// commonKeys is the number of keys that come before an invocation's own.
const commonKeys = 3

// byHash returns the command for a lane's queue of writes, which loads scripts when need be.
func (in *invocation) byHash(s script) *goredis.Cmd { return in.command("evalsha", s.hash) }

// bySource returns the command for the rare calls that go another way.
func (in *invocation) bySource(s script) *goredis.Cmd { return in.command("eval", s.source) }

func (in *invocation) command(verb, script string) *goredis.Cmd {
	return goredis.NewCmd(context.Background(), slices.Concat(
		[]any{verb, script, commonKeys + len(in.keys), shardKey(in.shard, feedName), shardKey(in.shard, feedEndName), in.lane.snapshot},
		in.keys,
		[]any{in.news.bytes, rand.Uint32()},
		in.args,
	)...)
}
