package io.pocketmq.internal.state;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.internal.log.Decoder;
import io.pocketmq.internal.log.Encoder;
import io.pocketmq.internal.log.HeldState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds each structure of the held table to a collection of the JDK, over seeded runs that grow, churn and drain it. */
class HeldStructuresTest {
    private static final int KEYS = 12;

    private final HeldRows rows = new HeldRows();
    private final List<Integer> slots = new ArrayList<>();
    private final Set<Long> ids = new HashSet<>();

    private int addRow(SplittableRandom random) {
        long id;
        do {
            // Like log positions, which are often evenly spaced.
            id = 64L * random.nextInt(1, 20_000);
        } while (!ids.add(id));
        Encoder row = new Encoder(HeldTable.ROW_BYTES)
                .putLong(id)
                .putLong(id)
                .putLong(random.nextInt(-5, 50))
                .putLong((long) HeldState.PARKED.code << 28)
                .putLong(id)
                .putLong(0)
                .putLong(random.nextInt(1, KEYS + 1))
                .putLong(0);
        int slot = rows.decode(new Decoder(row.bytes(), 0, row.length()));
        assertThat(slots.contains(slot)).as("slot %d is given out twice", slot).isFalse();
        slots.add(slot);
        return slot;
    }

    /** Twice fills the rows to over a chunk and empties them, with additions and removals mixed throughout. */
    private void churn(SplittableRandom random, IntConsumer added, IntConsumer removing, Runnable check) {
        for (int phase = 0; phase < 4; phase++) {
            boolean growing = phase % 2 == 0;
            while (growing ? slots.size() < 600 : !slots.isEmpty()) {
                if (slots.isEmpty() || random.nextInt(4) < (growing ? 3 : 1)) {
                    added.accept(addRow(random));
                } else {
                    int slot = slots.remove(random.nextInt(slots.size()));
                    removing.accept(slot);
                    ids.remove(rows.id(slot));
                    rows.free(slot);
                }
                check.run();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void theIndexFindsWhatAMapFinds(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        SlotIndex index = new SlotIndex(rows);
        Map<Long, Integer> model = new HashMap<>();
        churn(
                random,
                slot -> {
                    assertThat(index.find(rows.id(slot))).isEqualTo(-1);
                    index.add(slot);
                    model.put(rows.id(slot), slot);
                },
                slot -> {
                    index.remove(slot);
                    model.remove(rows.id(slot));
                    assertThat(index.find(rows.id(slot))).isEqualTo(-1);
                },
                () -> {
                    assertThat(index.size()).isEqualTo(model.size());
                    assertThat(model.entrySet().stream().allMatch(row -> index.find(row.getKey()) == row.getValue()))
                            .isTrue();
                });
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void heapsThatShareTheirPlacesEachKeepTheOrderOfASortedSet(long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        LongColumns places = new LongColumns(1);
        List<SlotHeap> heaps = List.of(new SlotHeap(rows, places), new SlotHeap(rows, places));
        Comparator<Integer> order = Comparator.<Integer>comparingLong(rows::due).thenComparingLong(rows::id);
        List<TreeSet<Integer>> models = List.of(new TreeSet<>(order), new TreeSet<>(order));
        churn(
                random,
                slot -> {
                    // Adding twice, and below removing twice, must be harmless.
                    heaps.get(slot % 2).add(slot);
                    heaps.get(slot % 2).add(slot);
                    models.get(slot % 2).add(slot);
                },
                slot -> {
                    heaps.get(slot % 2).remove(slot);
                    heaps.get(slot % 2).remove(slot);
                    models.get(slot % 2).remove(slot);
                },
                () -> {
                    int which = random.nextInt(2);
                    SlotHeap heap = heaps.get(which);
                    TreeSet<Integer> model = models.get(which);
                    int max = random.nextInt(20) == 0 ? Integer.MAX_VALUE : random.nextInt(10);
                    long dueBy = random.nextInt(-6, 60);
                    assertThat(heap.peek()).isEqualTo(model.isEmpty() ? -1 : model.first());
                    assertThat(heap.firstDue()).isEqualTo(model.isEmpty() ? Long.MAX_VALUE : rows.due(model.first()));
                    assertThat(heap.first(max, dueBy))
                            .isEqualTo(model.stream()
                                    .takeWhile(slot -> rows.due(slot) <= dueBy)
                                    .limit(max)
                                    .mapToInt(slot -> slot)
                                    .toArray());
                });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 5, 70, 200})
    void timersKeepTheOrderOfASortedSetWhateverTheLengthOfTheirRuns(int runLength) {
        SplittableRandom random = new SplittableRandom(runLength);
        TimerQueue timers = new TimerQueue(rows, runLength);
        TreeSet<Integer> model =
                new TreeSet<>(Comparator.<Integer>comparingLong(rows::due).thenComparingLong(rows::id));
        churn(
                random,
                slot -> {
                    timers.add(slot);
                    model.add(slot);
                },
                slot -> {
                    timers.remove(slot);
                    model.remove(slot);
                },
                () -> {
                    int max = random.nextInt(20) == 0 ? Integer.MAX_VALUE : random.nextInt(10);
                    long dueBy = random.nextInt(-6, 60);
                    assertThat(timers.firstDue()).isEqualTo(model.isEmpty() ? Long.MAX_VALUE : rows.due(model.first()));
                    assertThat(timers.first(max, dueBy))
                            .isEqualTo(model.stream()
                                    .takeWhile(slot -> rows.due(slot) <= dueBy)
                                    .limit(max)
                                    .mapToInt(slot -> slot)
                                    .toArray());
                });
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void eachKeysHeadIsItsLowestIdWhateverTheOrderOfArrival(long seed) {
        KeyChains chains = new KeyChains(rows);
        List<TreeMap<Long, Integer>> models = new ArrayList<>();
        for (int key = 0; key <= KEYS; key++) {
            models.add(new TreeMap<>());
        }
        churn(
                new SplittableRandom(seed),
                slot -> {
                    chains.add(slot);
                    models.get((int) rows.key(slot)).put(rows.id(slot), slot);
                },
                slot -> {
                    chains.remove(slot);
                    models.get((int) rows.key(slot)).remove(rows.id(slot));
                    if (slots.isEmpty()) {
                        chains.shrink();
                    }
                },
                () -> {
                    for (int key = 1; key <= KEYS; key++) {
                        TreeMap<Long, Integer> model = models.get(key);
                        assertThat(chains.head(key))
                                .isEqualTo(
                                        model.isEmpty()
                                                ? -1
                                                : model.firstEntry().getValue());
                    }
                });
    }

    @Test
    void similarKeysGroupsTopicsAndStoresHashApart() {
        Set<Long> hashes = new HashSet<>();
        List<String> keys = new ArrayList<>(List.of("", "\0", "\0\0", "Aa", "BB", "\u00e9", "e\u0301"));
        for (int i = 0; i < 2000; i++) {
            keys.add("order-" + i);
        }
        for (long salt : new long[] {0x1234_5678_9abc_def0L, -0x0fed_cba9_8765_4321L}) {
            for (int owner = 0; owner < 9; owner++) {
                for (String key : keys) {
                    hashes.add(KeyChains.hash(salt, 1 + owner / 3, 1 + owner % 3, key));
                }
            }
        }
        assertThat(hashes.size()).isEqualTo(2 * 9 * keys.size());
        assertThat(hashes.contains(0L)).isFalse();
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void aSnapshotOfRowsNeverChangesWhateverIsWrittenOrFreedLater(long seed) {
        int width = 3;
        int count = 2500;
        SplittableRandom random = new SplittableRandom(seed);
        LongColumns live = new LongColumns(width);
        long[] model = new long[count * width];
        List<Map.Entry<LongColumns, long[]>> snapshots = new ArrayList<>();
        for (int step = 0; step < 3000; step++) {
            int choice = random.nextInt(300);
            if (choice < 5) {
                snapshots.add(Map.entry(live.snapshot(), model.clone()));
            } else if (choice == 5) {
                live.shrink();
                Arrays.fill(model, 512 * width, model.length, 0);
            } else {
                int cell = random.nextInt(1 + random.nextInt(model.length));
                model[cell] = random.nextLong();
                live.set(cell / width, cell % width, model[cell]);
            }
        }
        snapshots.add(Map.entry(live, model));
        for (Map.Entry<LongColumns, long[]> snapshot : snapshots) {
            long[] actual = new long[model.length];
            Arrays.setAll(actual, cell -> snapshot.getKey().get(cell / width, cell % width));
            assertThat(actual).isEqualTo(snapshot.getValue());
        }
    }
}
