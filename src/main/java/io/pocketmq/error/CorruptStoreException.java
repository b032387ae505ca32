package io.pocketmq.error;

import java.io.Serial;

/** Data that was safely stored is now damaged or missing. Nothing damaged was delivered, skipped or deleted. */
public final class CorruptStoreException extends PocketMQException {
    @Serial
    private static final long serialVersionUID = 1;

    private final String file;
    private final long position;

    /** Reports {@code problem} at a byte position of a file. */
    public CorruptStoreException(String file, long position, String problem) {
        super(file + " is damaged at position " + position + ": " + problem
                + ". Restore a backup, or salvage what can be read into a new store.");
        this.file = file;
        this.position = position;
    }

    /** Returns the path of the damaged file. */
    public String file() {
        return file;
    }

    /** Returns where the damage starts, in bytes from the start of the file. */
    public long position() {
        return position;
    }
}
