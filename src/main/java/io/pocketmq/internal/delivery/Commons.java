package io.pocketmq.internal.delivery;

import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.store.Store;

/**
 * What all the live groups of a store share.
 *
 * @param readAhead the heap for messages that members with the default prefetch have read
 * @param offsets the heap for the offsets that wait for busy keys
 */
public record Commons(
        Store store,
        MessageStager stager,
        Suspects suspects,
        HoldExpiry holdExpiry,
        HeapBudget readAhead,
        OffsetBudget offsets) {
    /** Creates the shared objects for a store that has just been opened. */
    public static Commons of(Store store, MessageStager stager, long offsetBytes) {
        return new Commons(
                store,
                stager,
                new Suspects(store),
                new HoldExpiry(store),
                new HeapBudget(Long.MAX_VALUE),
                new OffsetBudget(offsetBytes));
    }
}
