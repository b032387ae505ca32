package io.pocketmq.internal.member;

import java.util.List;

/**
 * The members of a group that consume through the RocketMQ endpoint. They share out queues and retry by themselves, so the engine only
 * keeps its own members away from the group, and shows these in its reports. No method may take a lock.
 */
public interface OutsideMembers {
    /** A connected client. */
    record Client(String id, String address, String language, String version, boolean push, boolean broadcast) {}

    GroupView view();

    List<Client> clients();
}
