package io.pocketmq.internal.index;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.space.StoreFiles;
import io.pocketmq.internal.space.WriteKind;

/**
 * A queue's next index file, which a background thread may make before it is needed, so that no send waits for its zeros
 * and page faults. It holds no entry, so opening a store deletes one that is left. Thread-safe.
 */
final class SpareFile {
    final IndexFile file;

    private boolean claimed;
    private boolean made;

    SpareFile(IndexFile file) {
        this.file = file;
    }

    /**
     * Makes the file, unless it has already been claimed. A failure is ignored: the append that needs the file will
     * then create it itself, and report any error.
     */
    synchronized void make(StoreFiles files) {
        if (!claimed) {
            try {
                file.create(files, WriteKind.SEND);
                made = true;
                if (!files.disk().isCopyOnWrite()) {
                    file.touch();
                }
            } catch (PocketMQException e) {
                claimed = true;
            }
        }
    }

    /** Returns whether the file was made, waiting if that is under way. If it was not, it never will be. */
    synchronized boolean claim() {
        claimed = true;
        return made;
    }
}
