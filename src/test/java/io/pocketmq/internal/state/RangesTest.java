package io.pocketmq.internal.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RangesTest {
    private static final int SPAN = 200;

    @ParameterizedTest
    @ValueSource(longs = {0, 1L << 40})
    void itIsTheSameSetAsABitSetInTheFewestRanges(long base) {
        for (int seed = 0; seed < 100; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            Ranges ranges = new Ranges();
            BitSet model = new BitSet();
            for (int step = 0; step < 60; step++) {
                int at = random.nextInt(SPAN);
                switch (random.nextInt(30)) {
                    case 0 -> {
                        ranges.clear();
                        model.clear();
                    }
                    case 1, 2 -> {
                        assertThat(ranges.removeBelow(base + at))
                                .isEqualTo(model.get(0, at).cardinality());
                        model.clear(0, at);
                    }
                    case 3, 4 -> {
                        Ranges other = new Ranges();
                        add(other, model, base, at, at + random.nextInt(30));
                        add(other, model, base, at / 2, at / 2 + 1);
                        ranges.addAll(other);
                    }
                    case 5 -> {
                        Encoder out = new Encoder(16);
                        ranges.encode(out);
                        ranges = Ranges.decode(new Decoder(out.bytes(), 0, out.length()));
                    }
                    default -> add(ranges, model, base, at, at + random.nextInt(-1, 6));
                }
                assertSame(ranges, model, base, random.nextInt(SPAN + 40), "seed " + seed + ", step " + step);
            }
        }
    }

    private static void add(Ranges ranges, BitSet model, long base, int from, int to) {
        ranges.add(base + from, base + to);
        model.set(from, Math.max(from, to));
    }

    private static void assertSame(Ranges ranges, BitSet model, long base, int probe, String where) {
        List<Long> expected = new ArrayList<>();
        for (int from = model.nextSetBit(0); from >= 0; from = model.nextSetBit(model.nextClearBit(from))) {
            expected.addAll(List.of(base + from, base + model.nextClearBit(from)));
        }
        int next = model.nextSetBit(probe);
        expected.add(next < 0 ? Long.MAX_VALUE : base + next);
        expected.add(base + model.nextClearBit(probe));
        expected.add((long) model.get(0, probe).cardinality());

        List<Long> actual = new ArrayList<>();
        for (int range = 0; range < ranges.size(); range++) {
            actual.addAll(List.of(ranges.start(range), ranges.end(range)));
        }
        actual.addAll(List.of(ranges.next(base + probe), ranges.skip(base + probe), ranges.countBelow(base + probe)));

        assertThat(actual).as(where).isEqualTo(expected);
        assertThat(ranges.isEmpty()).as(where).isEqualTo(model.isEmpty());
    }
}
