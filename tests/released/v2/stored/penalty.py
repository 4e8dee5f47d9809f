def penalty(network):
    return 0.1 * sum(weights.abs().sum() for weights in network.parameters())
