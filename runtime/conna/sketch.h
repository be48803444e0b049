#include <stdbool.h>
#include <stdint.h>

enum {
	LANES = 32, // products in a block
	WAYS = 3,   // queries that share one pass over the codes
};

// A stripe holds 8 dimensions of a block. Byte j of a lane has dimension j in its low half, and j + 4 in
// its high half.
typedef struct {
	uint8_t lanes[LANES][4];
} stripe;

// A product's estimated logit is scale · step · (Σ code · weight − offset) + bias.
typedef struct {
	float scale[LANES], bias[LANES]; // a bias of −∞ marks the last block's spare lanes
} block;

typedef struct {
	float step, offset;
	float floor;       // only estimates above this are wanted
	float mass[LANES]; // Σ exp(estimate), roughly, over each lane's products so far
} probe;

typedef struct {
	int32_t way, index;
	float estimate, mass;
} hit;

// The kernels, slowest first. A processor that has one has those before it.
enum { PORTABLE, AVX2, VNNI };
int best_kernel(void);

// scan estimates the logits of products [from, to), where from is a multiple of LANES, for WAYS queries of
// 8 · depth weights each. It writes those that are eligible and above their floors, and returns how many.
// Meanwhile it fetches so many stripes for each block into the cache, from the stripe numbered ahead.
int scan(int kernel, const stripe *codes, const block *blocks, int depth, int from, int to,
	 const bool *eligible, const int8_t *weights, probe *probes, hit *hits, long ahead, int fetch);
