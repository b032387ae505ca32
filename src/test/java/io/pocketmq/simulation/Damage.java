package io.pocketmq.simulation;

import java.util.SplittableRandom;

/** How a power cut treats each page, length and folder entry that was not forced. */
enum Damage {
    DROP_ALL(0, 0),
    DROP_MOST(20, 20),
    MIXED(60, 30),
    /** Leaves long runs of good records with a hole here and there. */
    KEEP_MOST(92, 8),
    GARBLE_ALL(100, 100);

    private final int keptPercent;
    private final int garbledPercent;

    Damage(int keptPercent, int garbledPercent) {
        this.keptPercent = keptPercent;
        this.garbledPercent = garbledPercent;
    }

    static Damage any(SplittableRandom random) {
        return values()[random.nextInt(values().length)];
    }

    boolean keeps(SplittableRandom random) {
        return random.nextInt(100) < keptPercent;
    }

    boolean garbles(SplittableRandom random) {
        return random.nextInt(100) < garbledPercent;
    }
}
