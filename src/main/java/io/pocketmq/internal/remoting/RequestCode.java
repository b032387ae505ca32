package io.pocketmq.internal.remoting;

/** The numbers of the requests that the endpoint serves, and of those that it makes of clients. */
public final class RequestCode {
    public static final int SEND_WITH_LONG_NAMES = 10;
    public static final int PULL = 11;
    public static final int FIND_BY_KEY = 12;
    public static final int READ_OFFSET = 14;
    public static final int STORE_OFFSET = 15;
    public static final int PUT_TOPIC = 17;
    public static final int ALL_TOPIC_SETTINGS = 21;
    public static final int BROKER_STATUS = 28;
    public static final int OFFSET_AT_TIME = 29;
    public static final int MAX_OFFSET = 30;
    public static final int MIN_OFFSET = 31;
    public static final int EARLIEST_TIME = 32;
    public static final int FIND_BY_POSITION = 33;
    public static final int HEARTBEAT = 34;
    public static final int LEAVE = 35;
    public static final int SEND_BACK = 36;
    public static final int END_TRANSACTION = 37;
    public static final int MEMBERS = 38;
    public static final int CHECK_TRANSACTION = 39;
    public static final int MEMBERS_CHANGED = 40;
    public static final int LOCK = 41;
    public static final int UNLOCK = 42;
    public static final int CHECK_FILTER = 46;
    public static final int DELETE_VALUE = 102;
    public static final int ROUTE = 105;
    public static final int CLUSTER = 106;
    public static final int PUT_GROUP = 200;
    public static final int ALL_GROUP_SETTINGS = 201;
    public static final int TOPIC_OFFSETS = 202;
    public static final int CONSUMER_CONNECTIONS = 203;
    public static final int PRODUCER_CONNECTIONS = 204;
    public static final int TOPIC_NAMES = 206;
    public static final int DELETE_GROUP = 207;
    public static final int GROUP_OFFSETS = 208;
    public static final int DELETE_TOPIC = 215;
    public static final int DELETE_ROUTE = 216;
    public static final int RESET_OFFSETS = 222;
    public static final int TOPIC_NAMES_OF_CLUSTER = 224;
    public static final int GROUPS_OF_TOPIC = 300;
    public static final int CONSUMER_STATUS = 307;
    public static final int CONSUME_DIRECTLY = 309;
    public static final int SEND = 310;
    public static final int SEND_BATCH = 320;
    public static final int REPLY_WITH_LONG_NAMES = 324;
    public static final int REPLY = 325;
    public static final int PUSH_REPLY = 326;
    public static final int TOPIC_SETTINGS = 351;
    public static final int GROUP_SETTINGS = 352;
    public static final int LITE_PULL = 361;
    public static final int RECALL = 370;

    private RequestCode() {}
}
