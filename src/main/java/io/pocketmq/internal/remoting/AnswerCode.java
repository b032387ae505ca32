package io.pocketmq.internal.remoting;

/** The numbers by which an answer says what became of its request. */
public final class AnswerCode {
    public static final int SUCCESS = 0;
    public static final int ERROR = 1;
    public static final int BUSY = 2;
    public static final int UNSUPPORTED = 3;
    public static final int BAD_MESSAGE = 13;
    public static final int UNAVAILABLE = 14;
    public static final int NO_PERMISSION = 16;
    public static final int NO_TOPIC = 17;
    public static final int NOTHING_NEW = 19;
    public static final int PULL_AGAIN = 20;
    public static final int OFFSET_MOVED = 21;
    public static final int NOT_FOUND = 22;
    public static final int BAD_FILTER = 23;
    public static final int NO_SUBSCRIPTION = 24;
    public static final int NO_GROUP = 26;
    public static final int GROUP_OFFLINE = 206;
    public static final int CLOSING = 211;
    public static final int ILLEGAL_OPERATION = 604;

    private AnswerCode() {}
}
