package io.pocketmq.internal.endpoint;

import io.pocketmq.internal.remoting.Frame;

/** A request that has been let in. */
record Request(Frame frame, ClientSession session, Caller caller) {}
