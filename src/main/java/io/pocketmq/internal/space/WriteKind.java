package io.pocketmq.internal.space;

/**
 * What a batch does, and so how much of the reserve it may use. This is the one table of those shares. Each kind leaves
 * room for the kinds listed after it, which are the ones that let a full store drain.
 *
 * <p>Under a byte budget, the reserve is counted in <em>steps</em>: a sixty-fourth of the budget, or 32 MiB if that is
 * less. The reserve file, for a disk that is full, is counted in sixteenths. See {@link Budget} and {@link Space} for
 * what a kind may borrow when its share is used up.
 */
public enum WriteKind {
    /** New messages from producers. */
    SEND(10, 0, 0),
    /**
     * A handler's sends for a message that a producer sent. Each further hop may use more of the reserve, so that a
     * pipeline's later stages still have room when its earlier ones have none.
     */
    FORWARD_1(8, 4, 4),
    FORWARD_2(6, 5, 5),
    FORWARD_3(4, 6, 6),
    /** The fourth hop, and any after it. */
    FORWARD_4(2, 7, 7),
    /** Retries, parked messages, releases of held messages, and the topics that a handler's sends need. */
    HOLD(1, 8, 11),
    /** Topics, cloned offsets and the entries of the key-value map. */
    DEFINE(1, 8, 8),
    /** Acknowledgements, dead letters and cancellations, and the subscriptions that they need. */
    FINISH(0, 8, 14),
    /** Retention, checkpoints, recovery, and the operator's commands that must work in a full store. */
    SYSTEM(0, 16, 16);

    /** How many steps of a budget this kind must leave free for later kinds. */
    final int stepsLeft;

    /** How many sixteenths of the reserve file it may take. */
    final int fileSixteenths;

    /** How many sixteenths it may take as a last resort, when retention can free nothing. */
    final int lastSixteenths;

    WriteKind(int stepsLeft, int fileSixteenths, int lastSixteenths) {
        this.lastSixteenths = lastSixteenths;
        this.stepsLeft = stepsLeft;
        this.fileSixteenths = fileSixteenths;
    }

    /** Returns the kind of a handler's sends, which will have this many hops behind them. */
    public static WriteKind forward(int hops) {
        return switch (hops) {
            case 1 -> FORWARD_1;
            case 2 -> FORWARD_2;
            case 3 -> FORWARD_3;
            default -> FORWARD_4;
        };
    }

    public boolean isForward() {
        return this != SEND && stepsLeft > HOLD.stepsLeft;
    }
}
