package storetest

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

const (
	clusterSlots = 16384
	sentinelName = "vitrine"
)

func (s *Server) hostPort() (host, port string) {
	host, port, _ = net.SplitHostPort(s.Addr)
	return host, port
}

// Follow makes the server a replica, and waits until it confirms the primary's writes.
func (s *Server) Follow(primary *Server) {
	s.t.Helper()
	host, port := primary.hostPort()
	s.Do("REPLICAOF", host, port)
	s.awaitSync(primary)
}

func (s *Server) awaitSync(primary *Server) {
	s.t.Helper()
	_, port := s.hostPort()
	s.await("catch up", func() bool {
		return primary.says(port+",state=online", "INFO", "replication") && s.says("master_link_status:up", "INFO", "replication")
	})
}

// Sentinel is a primary and a replica under one Sentinel.
type Sentinel struct {
	Primary, Replica *Server
	sentinel         *Server
}

// StartSentinel starts the three servers.
func StartSentinel(t testing.TB) *Sentinel {
	t.Helper()
	s := &Sentinel{Primary: StartServer(t), Replica: StartServer(t)}
	s.Replica.Follow(s.Primary)
	host, port := s.Primary.hostPort()
	s.sentinel = start(t, []string{
		fmt.Sprintf("sentinel monitor %s %s %s 1", sentinelName, host, port),
		fmt.Sprintf("sentinel failover-timeout %s 2000", sentinelName),
	}, nil, "--sentinel")
	s.sentinel.Do("SENTINEL", "DEBUG", "INFO-PERIOD", 100, "PING-PERIOD", 100)
	s.awaitReplica()
	return s
}

func (s *Sentinel) awaitReplica() {
	s.sentinel.await("find the replica", func() bool {
		return s.sentinel.says("master-link-status ok", "SENTINEL", "REPLICAS", sentinelName)
	})
}

// URL returns the store's URL.
func (s *Sentinel) URL() string {
	return "redis+sentinel://" + s.sentinel.Addr + "?master_name=" + sentinelName
}

// Failover kills the primary, waits for Sentinel to promote the replica, and then brings the old
// primary back as the new one's replica.
func (s *Sentinel) Failover() {
	s.sentinel.t.Helper()
	s.Primary.Kill()
	// Sentinel is impatient only now, so that a busy machine causes no failover of its own.
	s.sentinel.Do("SENTINEL", "SET", sentinelName, "down-after-milliseconds", 300)
	_, port := s.Replica.hostPort()
	s.sentinel.await("fail over", func() bool { return s.sentinel.says("port "+port, "SENTINEL", "MASTER", sentinelName) })
	s.sentinel.Do("SENTINEL", "SET", sentinelName, "down-after-milliseconds", 30_000)

	s.Primary, s.Replica = s.Replica, s.Primary
	s.Replica.Start()
	s.Replica.Follow(s.Primary)
	s.awaitReplica()
}

// Cluster is three primaries, of which the first has a replica.
type Cluster struct {
	Primaries []*Server
	Replica   *Server
}

// StartCluster starts the four servers.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	const primaries = 3
	var nodes []*Server
	var buses []string
	for i := range primaries + 1 {
		bus := FreePort(t)
		node := StartServer(t, "cluster-enabled yes", "cluster-port "+bus)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		if i < primaries {
			node.Do("CLUSTER", "ADDSLOTSRANGE", i*clusterSlots/primaries, (i+1)*clusterSlots/primaries-1)
		}
		for j, other := range nodes {
			host, port := other.hostPort()
			node.Do("CLUSTER", "MEET", host, port, buses[j])
		}
		nodes, buses = append(nodes, node), append(buses, bus)
	}
	c := &Cluster{Primaries: nodes[:primaries:primaries], Replica: nodes[primaries]}
	for _, node := range nodes {
		node.await("join the cluster", func() bool { return node.says("cluster_state:ok", "CLUSTER", "INFO") })
	}
	c.Replica.Do("CLUSTER", "REPLICATE", nodes[0].id())
	c.awaitReplica()
	return c
}

// awaitReplica waits until the replica has caught up, and every primary knows it for one.
func (c *Cluster) awaitReplica() {
	c.Replica.awaitSync(c.Primaries[0])
	role := "slave " + c.Primaries[0].id()
	for _, node := range c.Primaries {
		node.await("learn of the replica", func() bool { return node.says(role, "CLUSTER", "NODES") })
	}
}

func (s *Server) id() string { return s.Do("CLUSTER", "MYID").(string) }

// URL returns the store's URL.
func (c *Cluster) URL() string {
	return "redis+cluster://" + c.Primaries[0].Addr + "?addr=" + c.Primaries[1].Addr
}

// Failover has the first primary and its replica change places.
func (c *Cluster) Failover() {
	c.Replica.t.Helper()
	// Just after a reshard, stale gossip can undo a failover, so it is asked for until it holds.
	var asked time.Time
	c.Replica.await("take over", func() bool {
		if time.Since(asked) > 3*time.Second && c.Replica.says("OK", "CLUSTER", "FAILOVER") {
			asked = time.Now()
		}
		return c.Primaries[0].says("role:slave", "INFO", "replication")
	})
	c.Primaries[0], c.Replica = c.Replica, c.Primaries[0]
	c.awaitReplica()
}

// Reshard moves one of the store's shards between primaries, a few keys at a time.
func (c *Cluster) Reshard(from, to *Server) {
	from.t.Helper()
	var key string
	from.await("hold a shard", func() bool {
		key, _ = from.Do("RANDOMKEY").(string)
		return strings.Contains(key, "{")
	})
	slot := from.Do("CLUSTER", "KEYSLOT", key)
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.id())
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", to.id())
	host, port := to.hostPort()
	for {
		keys := from.Do("CLUSTER", "GETKEYSINSLOT", slot, 10).([]any)
		if len(keys) == 0 {
			break
		}
		from.Do(append([]any{"MIGRATE", host, port, "", 0, patience.Milliseconds(), "KEYS"}, keys...)...)
	}
	for _, node := range append([]*Server{to, from}, c.Primaries...) {
		node.Do("CLUSTER", "SETSLOT", slot, "NODE", to.id())
	}
	// A replica that took over before hearing of the move would claim the wrong slots.
	c.Replica.await("learn of the move", func() bool { return c.Replica.says(to.Addr, "EXISTS", key) })
}
