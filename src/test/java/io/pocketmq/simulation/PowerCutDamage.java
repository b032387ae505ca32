package io.pocketmq.simulation;

import java.util.SplittableRandom;

/** How a power cut treats each page, length and folder entry that was not forced. */
enum PowerCutDamage {
    DROP_ALL(0, 0, 0),
    /** Names and lengths reach the disk, as in a journal, and content does not. */
    LOSE_PAGES(100, 0, 0),
    DROP_MOST(20, 20, 20),
    MIXED(50, 60, 30),
    /** Leaves long runs of good records with a hole here and there. */
    KEEP_MOST(92, 92, 8),
    GARBLE_ALL(100, 100, 100);

    private final int metadataPercent;
    private final int keptPercent;
    private final int garbledPercent;

    PowerCutDamage(int metadataPercent, int keptPercent, int garbledPercent) {
        this.metadataPercent = metadataPercent;
        this.keptPercent = keptPercent;
        this.garbledPercent = garbledPercent;
    }

    static PowerCutDamage any(SplittableRandom random) {
        return values()[random.nextInt(values().length)];
    }

    boolean keepsMetadata(SplittableRandom random) {
        return random.nextInt(100) < metadataPercent;
    }

    boolean keepsPage(SplittableRandom random) {
        return random.nextInt(100) < keptPercent;
    }

    boolean garbles(SplittableRandom random) {
        return random.nextInt(100) < garbledPercent;
    }
}
