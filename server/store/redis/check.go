package redis

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"vitrine/internal/fault"
)

// oldestMajor is the first version of Redis with PEXPIRETIME. Valkey reports itself as 7.2.
const oldestMajor = 7

// info is the fields of a reply to INFO.
type info map[string]string

// readInfo returns no fields if the server hides the command.
func readInfo(ctx context.Context, server *goredis.Client, sections ...string) (info, error) {
	text, err := server.Info(ctx, sections...).Result()
	fields := info{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	if hidden(err) {
		err = nil
	}
	return fields, err
}

// hidden reports whether a command was renamed away or is denied, as on managed services.
func hidden(err error) bool {
	_, replied := errors.AsType[goredis.Error](err)
	return goredis.IsPermissionError(err) || replied && strings.HasPrefix(err.Error(), "ERR ") && !goredis.IsMaxClientsError(err)
}

func (i info) hasReplica() bool {
	for n := 0; i["slave"+strconv.Itoa(n)] != ""; n++ {
		if strings.Contains(i["slave"+strconv.Itoa(n)], "state=online") {
			return true
		}
	}
	return false
}

// check refuses a server that is of the wrong kind, or whose settings can lose counts.
func (t target) check(ctx context.Context, server *goredis.Client) error {
	if err := server.Ping(ctx).Err(); err != nil {
		return err
	}
	info, err := readInfo(ctx, server)
	if err != nil {
		return err
	}
	_, clustered := t.client.(*goredis.ClusterClient)
	major, _, _ := strings.Cut(info["redis_version"], ".")
	switch version, err := strconv.Atoi(major); {
	case err == nil && version < oldestMajor:
		return t.refuse("is version %s, and Vitrine needs Redis %d or later, or Valkey", info["redis_version"], oldestMajor)
	case info["sentinel_masters"] != "":
		return t.refuse("is a Sentinel: begin the URL with redis+sentinel:// and add ?master_name=NAME")
	case info["cluster_enabled"] == "1" && !clustered:
		return t.refuse("is a node of a cluster: begin the URL with redis+cluster://")
	case info["role"] == "slave" && !clustered:
		return t.refuse("is a replica: name its primary, or its Sentinels")
	case t.trial:
		zerolog.Ctx(ctx).Warn().Msg("durability=none: Redis's settings are not checked, and counts can be lost")
		return nil
	}
	return t.checkDurability(ctx, server, info)
}

func (t target) checkDurability(ctx context.Context, server *goredis.Client, info info) error {
	config, err := server.ConfigGet(ctx, "append*").Result()
	if err != nil && !hidden(err) {
		return err
	}
	var risks, fixes []string
	if policy := info["maxmemory_policy"]; policy != "" && policy != "noeviction" {
		risks = append(risks, fmt.Sprintf("maxmemory-policy is %s, so it drops keys when memory is full", policy))
		fixes = append(fixes, "maxmemory-policy noeviction")
	}
	switch {
	case config["appendonly"] == "no":
		risks = append(risks, "appendonly is off, so a restart forgets every event since the last snapshot")
		fixes = append(fixes, "appendonly yes", "appendfsync always")
	case config["appendfsync"] == "no":
		risks = append(risks, "appendfsync is no, so a power cut forgets the last half minute")
		fixes = append(fixes, "appendfsync always")
	case config["appendonly"] == "" && info["aof_enabled"] != "1":
		// A managed service has its own means of persistence, and often no such setting to change.
		zerolog.Ctx(ctx).Warn().Msg("Redis hides CONFIG and reports no append-only file: see that the service keeps its data through a restart")
	}
	if risks == nil {
		return nil
	}
	return t.refuse("can lose counts: %s.\nTo fix that, start it as\n\n\tredis-server --%s\n\nor change it while it runs, and put the same in its redis.conf:\n\n"+
		"\tredis-cli config set %s\n\nFor a trial whose counts do not matter, add ?durability=none to the URL",
		strings.Join(risks, ", and "), strings.Join(fixes, " --"), strings.Join(fixes, " "))
}

func (t target) refuse(format string, args ...any) error {
	return fault.New(fault.Invalid, "store", "Redis at %s %s", t.host, fmt.Sprintf(format, args...))
}

// checkFormat marks an empty server with this build's format, and refuses any other.
func (t target) checkFormat(ctx context.Context) error {
	found, err := t.client.Get(ctx, formatKey).Result()
	if errors.Is(err, goredis.Nil) {
		return t.client.SetNX(ctx, formatKey, format, 0).Err()
	}
	if err == nil && found != format {
		return t.refuse("holds format %q, and this build reads format %s: use the build that wrote it", found, format)
	}
	return err
}
