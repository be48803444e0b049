#include "sketch.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// sums[way][lane] = Σ code · weight over one block. Every kernel gives the same integers.
typedef void dot(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]);

INLINE void dot_portable(const stripe *codes, int depth, const int8_t *weights, int32_t sums[WAYS][LANES]) {
	for (int way = 0; way < WAYS; way++) {
		int32_t sum[LANES] = {0};
		for (int s = 0; s < depth; s++) {
			const int8_t *w = weights + 8 * (way * depth + s);
			for (int lane = 0; lane < LANES; lane++) {
				const uint8_t *c = codes[s].lanes[lane];
				int16_t part = 0;
				for (int j = 0; j < 4; j++)
					part += (c[j] & 15) * w[j] + (c[j] >> 4) * w[j + 4];
				sum[lane] += part;
			}
		}
		memcpy(sums[way], sum, sizeof sum);
	}
}

#define SCAN_PARAMETERS                                                                          \
	const stripe *codes, const block *blocks, int depth, int from, int to, const bool *eligible, \
		const int8_t *weights, const probe *probes, hit *hits
#define SCAN_ARGUMENTS codes, blocks, depth, from, to, eligible, weights, probes, hits

// Inlined into each kernel's function, so that the compiler vectorises it for that instruction set.
INLINE int scan_with(dot dot, SCAN_PARAMETERS) {
	int n = 0;
	for (int first = from; first < to; first += LANES) {
		const block *b = &blocks[first / LANES];
		int32_t sums[WAYS][LANES];
		dot(codes + (long)(first / LANES) * depth, depth, weights, sums);

		for (int way = 0; way < WAYS; way++) {
			const probe p = probes[way];
			float estimates[LANES];
			int any = 0;
#pragma GCC unroll 1
			for (int lane = 0; lane < LANES; lane++) {
				estimates[lane] = b->scale[lane] * p.step * (sums[way][lane] - p.offset) + b->bias[lane];
				any |= estimates[lane] > p.floor;
			}
			for (int lane = 0; any && lane < LANES && first + lane < to; lane++)
				if (estimates[lane] > p.floor && (!eligible || eligible[first + lane]))
					hits[n++] = (hit){way, first + lane, estimates[lane]};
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
	__m512i lows[WAYS] = {0}, highs[WAYS] = {0}; // apart, so that neither waits for the other
	for (int s = 0; s < depth; s++) {
		__builtin_prefetch(&codes[s + 64]);
		__m512i c = _mm512_loadu_si512(&codes[s]);
		__m512i low = c & nibble, high = _mm512_srli_epi16(c, 4) & nibble;
		for (int way = 0; way < WAYS; way++) {
			const int8_t *w = weights + 8 * (way * depth + s);
			lows[way] = _mm512_dpbusd_epi32(lows[way], low, _mm512_set1_epi32(four(w)));
			highs[way] = _mm512_dpbusd_epi32(highs[way], high, _mm512_set1_epi32(four(w + 4)));
		}
	}
	for (int way = 0; way < WAYS; way++)
		_mm512_storeu_si512(sums[way], _mm512_add_epi32(lows[way], highs[way]));
}

FOR_AVX2 static int scan_avx2(SCAN_PARAMETERS) { return scan_with(dot_avx2, SCAN_ARGUMENTS); }
FOR_VNNI static int scan_vnni(SCAN_PARAMETERS) { return scan_with(dot_vnni, SCAN_ARGUMENTS); }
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
	return scan_with(dot_portable, SCAN_ARGUMENTS);
}
