unsigned long long hexagon_sim_read_pcycles(void);
