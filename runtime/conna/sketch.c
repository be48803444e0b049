#pragma GCC optimize("no-trapping-math") // or loops with comparisons are not vectorised

#include "sketch.h"

#include <math.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// sums[way][lane] = Σ code · weight over one block. Every kernel gives the same integers.
typedef void dot(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]);

// The compiler turns these vectors into whatever the processor has, such as NEON. An int16x8 holds the bytes of
// four lanes, two to an element.
typedef int16_t int16x8 __attribute__((vector_size(16)));
typedef int32_t int32x4 __attribute__((vector_size(16)));

INLINE void dot_portable(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]) {
	for (int way = 0; way < WAYS; way++) {
		int32x4 sum[LANES / 4] = {0};
		for (int s = 0; s < depth; s++) {
			const int8_t *w = weights + 8 * (way * depth + s);
#define BOTH(j) (int16x8)((int32x4){0} + (int32_t)((uint16_t)w[j] | (uint32_t)w[j + 2] << 16))
			const int16x8 w0 = BOTH(0), w1 = BOTH(1), w4 = BOTH(4), w5 = BOTH(5);
			for (int i = 0; i < LANES / 4; i++) {
				int16x8 c;
				memcpy(&c, codes[s].lanes[4 * i], sizeof c);
				int32x4 halves = (int32x4)((c & 15) * w0 + (c >> 4 & 15) * w4 + (c >> 8 & 15) * w1 + (c >> 12 & 15) * w5);
				sum[i] += (halves << 16 >> 16) + (halves >> 16);
			}
		}
		memcpy(sums[way], sum, sizeof sum);
	}
}

// rough_exp is within 4% of exp(x) between ±60, and holds still beyond. It writes x / ln 2 across a float's
// exponent and mantissa (Schraudolph, 1999).
INLINE float rough_exp(float x) {
	x = x > -60 ? x : -60;
	x = x < 60 ? x : 60;
	int32_t bits = 12102203 * x + 1064866805;
	memcpy(&x, &bits, sizeof x);
	return x;
}

// A bit for each lane whose estimate is above the floor.
typedef uint32_t above(const float estimates[LANES], float floor);

INLINE uint32_t above_portable(const float estimates[LANES], float floor) {
	uint32_t lanes = 0;
	for (int lane = 0; lane < LANES; lane++)
		lanes |= (uint32_t)(estimates[lane] > floor) << lane;
	return lanes;
}

#define SCAN_PARAMETERS                                                                          \
	const stripe *codes, const block *blocks, int depth, int from, int to, const bool *eligible, \
		const int8_t *weights, probe *restrict probes, hit *restrict hits, long ahead, int fetch
#define SCAN_ARGUMENTS codes, blocks, depth, from, to, eligible, weights, probes, hits, ahead, fetch

// Inlined into each kernel's function, so that the compiler vectorises it for that instruction set.
INLINE int scan_with(dot dot, above above, SCAN_PARAMETERS) {
	int n = 0;
	for (int first = from; first < to; first += LANES) {
		for (int i = 0; i < fetch; i++, ahead++) {
			__builtin_prefetch(codes[ahead].lanes[0], 0, 2);
			__builtin_prefetch(codes[ahead].lanes[LANES / 2], 0, 2);
		}
		const block *b = &blocks[first / LANES];
		__builtin_prefetch(b->scale), __builtin_prefetch(b->scale + 16), __builtin_prefetch(b->bias), __builtin_prefetch(b->bias + 16);
		int32_t sums[WAYS][LANES];
		dot(codes + (long)(first / LANES) * depth, depth, weights, sums);

		for (int way = 0; way < WAYS; way++) {
			probe *p = &probes[way];
			float estimates[LANES], masses[LANES];
#pragma GCC unroll 1
			for (int lane = 0; lane < LANES; lane++) {
				estimates[lane] = b->scale[lane] * p->step * (sums[way][lane] - p->offset) + b->bias[lane];
				p->mass[lane] += masses[lane] = rough_exp(estimates[lane]);
			}
			for (uint32_t lanes = above(estimates, p->floor); lanes; lanes &= lanes - 1) {
				int lane = __builtin_ctz(lanes);
				if (!eligible || eligible[first + lane])
					hits[n++] = (hit){way, first + lane, estimates[lane], masses[lane]};
			}
		}
	}
	return n;
}

#ifdef __x86_64__
#include <immintrin.h>

#define FOR_AVX2 __attribute__((target("avx2")))
#define FOR_VNNI __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))

INLINE int32_t four(const int8_t *weights) {
	int32_t word;
	memcpy(&word, weights, sizeof word);
	return word;
}

FOR_AVX2 INLINE void dot_avx2(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]) {
	const __m256i nibble = _mm256_set1_epi8(15), one = _mm256_set1_epi16(1);
	for (int lane = 0; lane < LANES; lane += 8) {
		__m256i sum[WAYS] = {0};
		for (int s = 0; s < depth; s++) {
			__m256i c = _mm256_loadu_si256((const void *)codes[s].lanes[lane]);
			__m256i low = c & nibble, high = _mm256_srli_epi16(c, 4) & nibble;
			for (int way = 0; way < WAYS; way++) {
				const int8_t *w = weights + 8 * (way * depth + s);
				__m256i pairs = _mm256_add_epi16(_mm256_maddubs_epi16(low, _mm256_set1_epi32(four(w))),
								 _mm256_maddubs_epi16(high, _mm256_set1_epi32(four(w + 4))));
				sum[way] = _mm256_add_epi32(sum[way], _mm256_madd_epi16(pairs, one));
			}
		}
		for (int way = 0; way < WAYS; way++)
			_mm256_storeu_si256((void *)&sums[way][lane], sum[way]);
	}
}

FOR_VNNI INLINE void dot_vnni(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]) {
	const __m512i nibble = _mm512_set1_epi8(15);
	// Twelve sums hide the instruction's latency. As __m512i, GCC would copy each at every step.
	__v16si lows[WAYS][LANES / 16] = {0}, highs[WAYS][LANES / 16] = {0};
	for (int s = 0; s < depth; s++)
		for (int i = 0; i < LANES / 16; i++) {
			__builtin_prefetch(codes[s + 32].lanes[16 * i]);
			__m512i c = _mm512_loadu_si512(codes[s].lanes[16 * i]);
			__m512i low = c & nibble, high = _mm512_srli_epi16(c, 4) & nibble;
			for (int way = 0; way < WAYS; way++) {
				const int8_t *w = weights + 8 * (way * depth + s);
				lows[way][i] = (__v16si)_mm512_dpbusd_epi32((__m512i)lows[way][i], low, _mm512_set1_epi32(four(w)));
				highs[way][i] = (__v16si)_mm512_dpbusd_epi32((__m512i)highs[way][i], high, _mm512_set1_epi32(four(w + 4)));
			}
		}
	for (int way = 0; way < WAYS; way++)
		for (int i = 0; i < LANES / 16; i++)
			_mm512_storeu_si512(&sums[way][16 * i], (__m512i)(lows[way][i] + highs[way][i]));
}

FOR_AVX2 INLINE uint32_t above_avx2(const float estimates[LANES], float floor) {
	uint32_t lanes = 0;
	for (int lane = 0; lane < LANES; lane += 8)
		lanes |= (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(_mm256_loadu_ps(estimates + lane), _mm256_set1_ps(floor), _CMP_GT_OQ)) << lane;
	return lanes;
}

FOR_AVX2 static int scan_avx2(SCAN_PARAMETERS) { return scan_with(dot_avx2, above_avx2, SCAN_ARGUMENTS); }
FOR_VNNI static int scan_vnni(SCAN_PARAMETERS) { return scan_with(dot_vnni, above_avx2, SCAN_ARGUMENTS); }
#endif

int best_kernel(void) {
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512vnni"))
		return VNNI;
	if (__builtin_cpu_supports("avx2"))
		return AVX2;
#endif
	return PORTABLE;
}

int scan(int kernel, SCAN_PARAMETERS) {
#ifdef __x86_64__
	if (kernel == VNNI)
		return scan_vnni(SCAN_ARGUMENTS);
	if (kernel == AVX2)
		return scan_avx2(SCAN_ARGUMENTS);
#endif
	return scan_with(dot_portable, above_portable, SCAN_ARGUMENTS);
}
