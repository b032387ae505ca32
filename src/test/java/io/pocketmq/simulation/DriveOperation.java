package io.pocketmq.simulation;

/** One operation that is asked of a {@link Drive}, and at which a fault can strike. The name is a file's or a folder's. */
record DriveOperation(Kind kind, String name) {
    enum Kind {
        CREATE_FOLDER,
        CREATE,
        OPEN,
        WRITE,
        ZERO,
        SET_LENGTH,
        MAP,
        /** A write through a mapping. A crash can cut it short, but it cannot fail. */
        PUT,
        FORCE,
        FORCE_FOLDER,
        RENAME,
        DELETE
    }

    boolean is(Kind wanted, String namePrefix) {
        return kind == wanted && name.startsWith(namePrefix);
    }

    @Override
    public String toString() {
        return kind + " " + name;
    }
}
