package io.pocketmq.internal.log;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.payload.LittleEndian;

/**
 * Why and until when a message is held: the part of a {@code HELD} record between its address and its payload.
 *
 * @param id the log position of the first record of this hold, or 0 in that record itself
 * @param group the id of the group that holds the message, or 0
 * @param route how a scheduled or prepared message chooses its queue
 * @param blocksKey whether later messages with its key wait behind it
 * @param due when it is next wanted, in epoch milliseconds; for a prepared message, minus its delay if it has one
 * @param storedAt when a group's message entered its queue; for a scheduled message, when its delay began, if it has one
 */
public record Hold(
        long id,
        HeldState state,
        int group,
        int route,
        boolean blocksKey,
        int attempts,
        long due,
        long storedAt,
        String cause) {
    /** The size of the fields before the cause. */
    static final int FIXED_BYTES = 35;

    private static final int DUE = 19;

    /** How many ways there are to choose a queue: pinned, or by one of the built-in selectors. */
    private static final int ROUTES = 5;

    void encode(Encoder out) {
        out.putLong(id)
                .putByte(state.code)
                .putInt(group)
                .putByte(route)
                .putBoolean(blocksKey)
                .putInt(attempts)
                .putLong(due)
                .putLong(storedAt)
                .putText(cause);
    }

    /** Returns whether the fields before the cause, in a record at a log position, are ones that could be written. */
    static boolean isValid(byte[] bytes, int start, long position) {
        Decoder in = new Decoder(bytes, start, start + FIXED_BYTES);
        long id = in.getLong();
        int state = in.getByte();
        boolean known = state < HeldState.BY_CODE.size() && in.getInt() >= 0 && in.getByte() < ROUTES;
        long due = LittleEndian.getLong(bytes, start + DUE);
        return known && id >= 0 && id <= position && (state != HeldState.PREPARED.code || due >= -Checks.DELAY_MILLIS);
    }

    static Hold decode(Decoder in, long position) {
        long id = in.getLong();
        return new Hold(
                id == 0 ? position : id,
                in.getChoice(HeldState.BY_CODE),
                in.getInt(),
                in.getByte(),
                in.getBoolean(),
                in.getInt(),
                in.getLong(),
                in.getLong(),
                in.getText());
    }

    /** Returns the same hold in another state. */
    public Hold to(HeldState next, int attemptsMade, long dueMillis) {
        return new Hold(id, next, group, route, blocksKey, attemptsMade, dueMillis, storedAt, cause);
    }
}
